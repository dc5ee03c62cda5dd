# Generated from src/api/schemas by `npm run generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dockermachineremediations.infrastructure.cluster.x-k8s.io
  labels:
    cluster.x-k8s.io/v1beta2: v1beta2
spec:
  group: infrastructure.cluster.x-k8s.io
  scope: Namespaced
  names:
    kind: DockerMachineRemediation
    listKind: DockerMachineRemediationList
    plural: dockermachineremediations
    singular: dockermachineremediation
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
        - name: Reboots
          type: integer
          jsonPath: .status.reboots
        - name: State
          type: string
          jsonPath: .status.conditions[?(@.type=="Remediated")].reason
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: A MachineHealthCheck's request to reboot the Machine of the same name.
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
                retryLimit:
                  type: integer
                  minimum: 1
                  format: int32
                  description: "How many reboots to try before the Machine is replaced. Default: 3."
                timeoutSeconds:
                  type: integer
                  minimum: 1
                  format: int32
                  description: "How long the Machine has to turn healthy after each reboot. Default: 120."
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
                reboots:
                  type: integer
                  format: int32
                  description: Those that have ended.
                lastRebootTime:
                  type: string
                  format: date-time
                  description: When the latest ended.
                rebootingFrom:
                  type: string
                  description: "While a reboot is under way: the boot that it is to end."
