# Generated from src/api/schemas by `npm run generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dockermachineremediationtemplates.infrastructure.cluster.x-k8s.io
  labels:
    cluster.x-k8s.io/v1beta2: v1beta2
spec:
  group: infrastructure.cluster.x-k8s.io
  scope: Namespaced
  names:
    kind: DockerMachineRemediationTemplate
    listKind: DockerMachineRemediationTemplateList
    plural: dockermachineremediationtemplates
    singular: dockermachineremediationtemplate
    categories:
      - cluster-api
  versions:
    - name: v1beta2
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: What a MachineHealthCheck makes its requests for reboots from.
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
                  required:
                    - spec
              required:
                - template
