# Generated from src/api/schemas.ts by `npm run generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dockerclustertemplates.infrastructure.cluster.x-k8s.io
  labels:
    cluster.x-k8s.io/v1beta2: v1beta2
spec:
  group: infrastructure.cluster.x-k8s.io
  scope: Namespaced
  names:
    kind: DockerClusterTemplate
    listKind: DockerClusterTemplateList
    plural: dockerclustertemplates
    singular: dockerclustertemplate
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
          description: What a ClusterClass makes DockerClusters from.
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
                        controlPlaneEndpoint:
                          type: object
                          properties:
                            host:
                              type: string
                              minLength: 1
                              maxLength: 512
                              description: Filled once with the load balancer's address, if empty.
                            port:
                              type: integer
                              minimum: 1
                              maximum: 65535
                              format: int32
                              description: 6443 by default.
                          minProperties: 1
                          description: Where the cluster's API is reached from its own network.
                        failureDomains:
                          minItems: 1
                          maxItems: 100
                          type: array
                          items:
                            type: object
                            properties:
                              name:
                                type: string
                                minLength: 1
                                maxLength: 256
                              controlPlane:
                                type: boolean
                                description: Whether control-plane machines may be placed in it.
                              attributes:
                                type: object
                                additionalProperties:
                                  type: string
                            required:
                              - name
                          x-kubernetes-list-type: map
                          x-kubernetes-list-map-keys:
                            - name
                          description: Names to spread machines over, sorted by name.
                        loadBalancer:
                          type: object
                          properties:
                            imageRepository:
                              type: string
                              description: "The image is REPOSITORY/haproxy:TAG. Default: kindest."
                            imageTag:
                              type: string
                              description: "Default: v20230606-42a2262b."
                            customHAProxyConfigTemplateRef:
                              type: object
                              properties:
                                name:
                                  default: ""
                                  type: string
                              x-kubernetes-map-type: atomic
                              description: "Not supported: the cluster reports it."
                          description: The HAProxy container in front of the control plane.
                  required:
                    - spec
              required:
                - template
