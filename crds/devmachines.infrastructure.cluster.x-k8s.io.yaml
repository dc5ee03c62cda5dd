# Generated from src/api/schemas by `npm run generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: devmachines.infrastructure.cluster.x-k8s.io
  labels:
    cluster.x-k8s.io/v1beta2: v1beta2
spec:
  group: infrastructure.cluster.x-k8s.io
  scope: Namespaced
  names:
    kind: DevMachine
    listKind: DevMachineList
    plural: devmachines
    singular: devmachine
    categories:
      - cluster-api
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Cluster
          type: string
          jsonPath: .metadata.labels['cluster\.x-k8s\.io/cluster-name']
        - name: Provider ID
          type: string
          jsonPath: .spec.providerID
          priority: 10
        - name: Failure domain
          type: string
          jsonPath: .status.failureDomain
        - name: IP
          type: string
          jsonPath: .status.addresses[?(@.type=="InternalIP")].address
          priority: 10
        - name: Paused
          type: string
          jsonPath: .status.conditions[?(@.type=="Paused")].status
          priority: 10
        - name: Provisioned
          type: string
          jsonPath: .status.initialization.provisioned
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: A container that serves as a Kubernetes node.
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
            status:
              type: object
              properties:
                conditions:
                  maxItems: 32
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        maxLength: 316
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                        minLength: 1
                        maxLength: 1024
                      message:
                        type: string
                        maxLength: 32768
                      lastTransitionTime:
                        type: string
                        format: date-time
                      observedGeneration:
                        type: integer
                        minimum: 0
                        format: int64
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  description: Each step's state. A false condition says what it waits for.
                initialization:
                  type: object
                  properties:
                    provisioned:
                      type: boolean
                      description: True once the node has booted. It says nothing of its bootstrap.
                  minProperties: 1
                addresses:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        enum:
                          - Hostname
                          - ExternalIP
                          - InternalIP
                          - ExternalDNS
                          - InternalDNS
                      address:
                        type: string
                        minLength: 1
                        maxLength: 256
                    required:
                      - type
                      - address
                failureDomain:
                  type: string
                  minLength: 1
                  maxLength: 256
                  description: That of the Machine, or the one that its pool chose.
                interruptible:
                  type: boolean
                  description: From it, Cluster API labels the Node as interruptible.
                loadBalancerConfigured:
                  type: boolean
                  description: Unused.
                deprecated:
                  type: object
                  properties:
                    v1beta1:
                      type: object
                      properties:
                        conditions:
                          type: array
                          items:
                            type: object
                            properties:
                              type:
                                type: string
                                minLength: 1
                                maxLength: 256
                              status:
                                type: string
                              severity:
                                type: string
                                maxLength: 32
                              reason:
                                type: string
                                minLength: 1
                                maxLength: 256
                              message:
                                type: string
                                minLength: 1
                                maxLength: 10240
                              lastTransitionTime:
                                type: string
                                format: date-time
                            required:
                              - type
                              - status
                              - lastTransitionTime
                          description: The main conditions again, in the form of v1beta1.
