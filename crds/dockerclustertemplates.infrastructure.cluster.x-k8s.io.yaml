# Generated from src/api/schemas by `npm run generate`.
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
          description: What a ClusterClass makes a cluster's infrastructure from.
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
                          description: Names to spread machines over, sorted by name. Each is its Nodes' zone.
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
                              description: A ConfigMap whose key `value` is a Go template for HAProxy's whole configuration.
                            hostPort:
                              type: integer
                              minimum: 1
                              maximum: 65535
                              format: int32
                              description: "Of the API on the engine's host. Default: a free one, which then stays."
                            hostIP:
                              type: string
                              enum:
                                - 127.0.0.1
                                - 0.0.0.0
                              description: "Where that port is bound. Default: the manager's choice."
                            disabled:
                              type: boolean
                              description: "Make none: the endpoint comes from elsewhere. It cannot change."
                            ports:
                              maxItems: 100
                              type: array
                              items:
                                type: object
                                properties:
                                  port:
                                    type: integer
                                    minimum: 1
                                    maximum: 65535
                                    format: int32
                                    description: Where the load balancer listens.
                                  targetPort:
                                    type: integer
                                    minimum: 1
                                    maximum: 65535
                                    format: int32
                                    description: "On the nodes. Default: the same."
                                  protocol:
                                    type: string
                                    enum:
                                      - TCP
                                      - UDP
                                    description: "Default: TCP. UDP is published on the engine's host alone."
                                  nodes:
                                    type: string
                                    enum:
                                      - All
                                      - ControlPlane
                                      - Workers
                                    description: "Which nodes serve it. Default: All."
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
                                required:
                                  - port
                              x-kubernetes-list-type: map
                              x-kubernetes-list-map-keys:
                                - port
                              description: Further listeners, each published on the engine's host.
                            services:
                              type: boolean
                              description: Give each Service of type LoadBalancer a container of its own, and so an address.
                          description: The HAProxy container in front of the control plane.
                        ingress:
                          type: object
                          properties:
                            enabled:
                              type: boolean
                              description: Serve the cluster's Ingresses.
                            hostPort:
                              type: integer
                              minimum: 1
                              maximum: 65535
                              format: int32
                              description: "For HTTP on the engine's host. Default: a free one."
                            tlsHostPort:
                              type: integer
                              minimum: 1
                              maximum: 65535
                              format: int32
                              description: The same for HTTPS.
                            hostIP:
                              type: string
                              minLength: 1
                              maxLength: 45
                              description: "The address to bind on the engine's host. Default: 127.0.0.1."
                            gatewayAPI:
                              type: boolean
                              description: Serve Gateways and HTTPRoutes too. The cluster has to have their CRDs.
                          description: HTTP routing into the cluster, by HAProxy.
                        network:
                          type: string
                          minLength: 1
                          maxLength: 128
                          description: "The engine network, made if missing. Default: the manager's. It cannot change."
                        registryMirrors:
                          maxItems: 100
                          type: array
                          items:
                            type: object
                            properties:
                              registry:
                                type: string
                                minLength: 1
                                maxLength: 256
                                description: HOST or HOST:PORT as image names have it, or * for all.
                              endpoints:
                                minItems: 1
                                maxItems: 10
                                type: array
                                items:
                                  type: string
                                  minLength: 1
                                  maxLength: 2048
                                description: http or https URLs, tried in order before the registry.
                              insecure:
                                type: boolean
                                description: Do not check the endpoints' certificates.
                            required:
                              - registry
                              - endpoints
                          x-kubernetes-list-type: map
                          x-kubernetes-list-map-keys:
                            - registry
                          description: For containerd in nodes that are made from now on.
                        imagePullSecrets:
                          maxItems: 100
                          type: array
                          items:
                            type: object
                            properties:
                              name:
                                type: string
                                minLength: 1
                                maxLength: 253
                            required:
                              - name
                          description: Secrets of type kubernetes.io/dockerconfigjson, for the engine's pulls and the nodes'.
                        caCertificates:
                          maxItems: 500
                          type: array
                          items:
                            type: string
                            minLength: 1
                            maxLength: 65536
                          description: Roots in PEM, trusted in nodes that are made from now on.
                        containerdPatches:
                          maxItems: 100
                          type: array
                          items:
                            type: string
                            minLength: 1
                            maxLength: 65536
                          description: TOML, merged in turn into containerd's configuration in nodes that are made from now on.
                        containerdJSONPatches:
                          maxItems: 100
                          type: array
                          items:
                            type: string
                            minLength: 1
                            maxLength: 65536
                          description: JSON Patches (RFC 6902) of that configuration, applied after containerdPatches.
                        sharedStorage:
                          type: boolean
                          description: All nodes share one volume of the engine for the default StorageClass. It cannot change.
                        preLoadImages:
                          maxItems: 1000
                          type: array
                          items:
                            type: string
                            minLength: 1
                            maxLength: 1024
                          x-kubernetes-list-type: set
                          description: Images for every node that is made from now on. One that cannot be had is left out.
                        kubeletConfiguration:
                          type: string
                          minLength: 1
                          maxLength: 65536
                          description: Fields of a KubeletConfiguration, in YAML, for `kubeadm init`. All nodes get them.
                        kubeProxyConfiguration:
                          type: string
                          minLength: 1
                          maxLength: 65536
                          description: Fields of a KubeProxyConfiguration, in YAML, for `kubeadm init`.
                  required:
                    - spec
              required:
                - template
