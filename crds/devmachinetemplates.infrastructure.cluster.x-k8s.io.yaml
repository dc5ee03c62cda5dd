# Generated from src/api/schemas by `npm run generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: devmachinetemplates.infrastructure.cluster.x-k8s.io
  labels:
    cluster.x-k8s.io/v1beta2: v1beta2
spec:
  group: infrastructure.cluster.x-k8s.io
  scope: Namespaced
  names:
    kind: DevMachineTemplate
    listKind: DevMachineTemplateList
    plural: devmachinetemplates
    singular: devmachinetemplate
    categories:
      - cluster-api
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: What control planes and MachineSets make machines from.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              properties:
                template:
                  type: object
                  properties:
                    metadata:
                      type: object
                      properties:
                        labels:
                          type: object
                          additionalProperties:
                            type: string
                        annotations:
                          type: object
                          additionalProperties:
                            type: string
                      minProperties: 1
                    spec:
                      type: object
                      properties:
                        providerID:
                          type: string
                          minLength: 1
                          maxLength: 512
                          description: "Set by the provider: docker:////CONTAINER."
                        backend:
                          type: object
                          properties:
                            docker:
                              type: object
                              properties:
                                customImage:
                                  type: string
                                  description: "The node image. Default: kindest/node:VERSION."
                                preLoadImages:
                                  type: array
                                  items:
                                    type: string
                                  description: Images to import into the node before it bootstraps.
                                extraMounts:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      hostPath:
                                        type: string
                                        description: An absolute path on the engine's host.
                                      containerPath:
                                        type: string
                                        description: An absolute path in the node.
                                      readOnly:
                                        type: boolean
                                  description: Paths of the engine's host to mount into the node.
                                ports:
                                  maxItems: 100
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      containerPort:
                                        type: integer
                                        minimum: 1
                                        maximum: 65535
                                        format: int32
                                      hostPort:
                                        type: integer
                                        minimum: 1
                                        maximum: 65535
                                        format: int32
                                        description: "On the engine's host. Default: a free one, which then stays."
                                      hostIP:
                                        type: string
                                        minLength: 1
                                        maxLength: 45
                                        description: "The address to bind on the engine's host. Default: 127.0.0.1."
                                      protocol:
                                        type: string
                                        enum:
                                          - TCP
                                          - UDP
                                        description: "Default: TCP."
                                    required:
                                      - containerPort
                                  description: Ports of the node to publish on the engine's host.
                                resources:
                                  type: object
                                  additionalProperties:
                                    anyOf:
                                      - type: integer
                                      - type: string
                                    x-kubernetes-int-or-string: true
                                  description: "The node's size: cpu, memory, and extended resources such as nvidia.com/gpu."
                                devices:
                                  type: object
                                  properties:
                                    driver:
                                      type: string
                                      minLength: 1
                                      maxLength: 63
                                      description: Such as gpu.example.com. Their DeviceClass has this name too.
                                    count:
                                      type: integer
                                      minimum: 1
                                      maximum: 128
                                      format: int32
                                      description: For each Node.
                                    attributes:
                                      type: object
                                      additionalProperties:
                                        anyOf:
                                          - type: integer
                                          - type: string
                                        x-kubernetes-int-or-string: true
                                      description: "Of each device: whole numbers and texts, of which true and false are booleans."
                                  required:
                                    - driver
                                    - count
                                  description: Devices with nothing behind them, for dynamic resource allocation.
                                interruptible:
                                  type: boolean
                                  description: A spot machine, which `capd fault interrupt` can take away.
                                simulated:
                                  type: boolean
                                  description: A worker that is a Node with no container.
                                simulatedTaint:
                                  type: boolean
                                  description: "Whether a simulated Node has the taint that keeps real work off it. Default: true."
                                faults:
                                  type: object
                                  properties:
                                    seed:
                                      type: string
                                      minLength: 1
                                      maxLength: 256
                                      description: The same seed gives a group's first, second and further machines the same faults.
                                    slowProvisioning:
                                      type: object
                                      properties:
                                        percent:
                                          type: integer
                                          minimum: 0
                                          maximum: 100
                                          format: int32
                                          description: "The chance that it strikes a machine. Default: 100."
                                        delay:
                                          type: string
                                          minLength: 1
                                          maxLength: 64
                                          description: Such as 90s.
                                      required:
                                        - delay
                                      description: The machine is made this long after it was asked for.
                                    outOfCapacity:
                                      type: object
                                      properties:
                                        percent:
                                          type: integer
                                          minimum: 0
                                          maximum: 100
                                          format: int32
                                          description: "The chance that it strikes a machine. Default: 100."
                                        above:
                                          type: integer
                                          minimum: 0
                                          format: int32
                                          description: How many machines there is room for.
                                      required:
                                        - above
                                      description: Further machines of the group get no providerID until there is room.
                                    failedBootstrap:
                                      type: object
                                      properties:
                                        percent:
                                          type: integer
                                          minimum: 0
                                          maximum: 100
                                          format: int32
                                          description: "The chance that it strikes a machine. Default: 100."
                                      description: The bootstrap fails.
                                    neverJoins:
                                      type: object
                                      properties:
                                        percent:
                                          type: integer
                                          minimum: 0
                                          maximum: 100
                                          format: int32
                                          description: "The chance that it strikes a machine. Default: 100."
                                      description: The machine gets a providerID, and never becomes a Node.
                                    slowDeletion:
                                      type: object
                                      properties:
                                        percent:
                                          type: integer
                                          minimum: 0
                                          maximum: 100
                                          format: int32
                                          description: "The chance that it strikes a machine. Default: 100."
                                        delay:
                                          type: string
                                          minLength: 1
                                          maxLength: 64
                                          description: Such as 90s.
                                      required:
                                        - delay
                                      description: The machine goes this long after it was deleted.
                                    lateGPU:
                                      type: object
                                      properties:
                                        percent:
                                          type: integer
                                          minimum: 0
                                          maximum: 100
                                          format: int32
                                          description: "The chance that it strikes a machine. Default: 100."
                                        delay:
                                          type: string
                                          minLength: 1
                                          maxLength: 64
                                          description: Such as 90s.
                                      required:
                                        - delay
                                      description: Extended resources are advertised this long after the Node is Ready.
                                    lateDevices:
                                      type: object
                                      properties:
                                        percent:
                                          type: integer
                                          minimum: 0
                                          maximum: 100
                                          format: int32
                                          description: "The chance that it strikes a machine. Default: 100."
                                        delay:
                                          type: string
                                          minLength: 1
                                          maxLength: 64
                                          description: Such as 90s.
                                      required:
                                        - delay
                                      description: Its devices are published this long after the Node is Ready.
                                    vanishingDevices:
                                      type: object
                                      properties:
                                        percent:
                                          type: integer
                                          minimum: 0
                                          maximum: 100
                                          format: int32
                                          description: "The chance that it strikes a machine. Default: 100."
                                        delay:
                                          type: string
                                          minLength: 1
                                          maxLength: 64
                                          description: Such as 90s.
                                      required:
                                        - delay
                                      description: Its devices go this long after the Node is Ready.
                                  description: Deliberate delays and failures.
                                bootstrapTimeout:
                                  type: string
                                  description: "For all bootstrap commands together, such as 90s. Default: 5m."
                            inMemory:
                              type: object
                              properties:
                                vm:
                                  type: object
                                  properties:
                                    provisioning:
                                      type: object
                                      properties:
                                        startupDuration:
                                          type: string
                                        startupJitter:
                                          type: string
                                      required:
                                        - startupDuration
                                node:
                                  type: object
                                  properties:
                                    provisioning:
                                      type: object
                                      properties:
                                        startupDuration:
                                          type: string
                                        startupJitter:
                                          type: string
                                      required:
                                        - startupDuration
                                apiServer:
                                  type: object
                                  properties:
                                    provisioning:
                                      type: object
                                      properties:
                                        startupDuration:
                                          type: string
                                        startupJitter:
                                          type: string
                                      required:
                                        - startupDuration
                                etcd:
                                  type: object
                                  properties:
                                    provisioning:
                                      type: object
                                      properties:
                                        startupDuration:
                                          type: string
                                        startupJitter:
                                          type: string
                                      required:
                                        - startupDuration
                              description: Not supported. It is here so that admission can refuse it by name.
                      required:
                        - backend
                  required:
                    - spec
              required:
                - template
            status:
              type: object
              properties:
                capacity:
                  type: object
                  additionalProperties:
                    anyOf:
                      - type: integer
                      - type: string
                    x-kubernetes-int-or-string: true
                  description: What a new Node will offer, for an autoscaler that scales from zero.
                nodeInfo:
                  type: object
                  properties:
                    architecture:
                      type: string
                    operatingSystem:
                      type: string
                  description: The platform of a new Node.
