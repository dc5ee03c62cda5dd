# Generated from src/api/schemas by `npm run generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: devclusters.infrastructure.cluster.x-k8s.io
  labels:
    cluster.x-k8s.io/v1beta2: v1beta2
spec:
  group: infrastructure.cluster.x-k8s.io
  scope: Namespaced
  names:
    kind: DevCluster
    listKind: DevClusterList
    plural: devclusters
    singular: devcluster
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
        - name: Endpoint
          type: string
          jsonPath: .spec.controlPlaneEndpoint.host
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
          description: "A cluster's share of a container engine: its identity and its load balancer."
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
                backend:
                  type: object
                  properties:
                    docker:
                      type: object
                      properties:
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
                    inMemory:
                      type: object
                      properties: {}
                      description: Not supported. It is here so that admission can refuse it by name.
              required:
                - backend
            status:
              type: object
              properties:
                ports:
                  type: array
                  items:
                    type: object
                    properties:
                      port:
                        type: integer
                        minimum: 1
                        maximum: 65535
                        format: int32
                      protocol:
                        type: string
                        enum:
                          - UDP
                        description: Absent for TCP.
                      hostIP:
                        type: string
                        minLength: 1
                        maxLength: 45
                      hostPort:
                        type: integer
                        minimum: 1
                        maximum: 65535
                        format: int32
                    required:
                      - port
                      - hostIP
                      - hostPort
                  description: Where loadBalancer.ports are on the engine's host.
                services:
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        minLength: 1
                        maxLength: 253
                      namespace:
                        type: string
                        minLength: 1
                        maxLength: 63
                      address:
                        type: string
                        minLength: 1
                        maxLength: 45
                        description: On the engine's network.
                      ports:
                        type: array
                        items:
                          type: object
                          properties:
                            port:
                              type: integer
                              minimum: 1
                              maximum: 65535
                              format: int32
                            protocol:
                              type: string
                              enum:
                                - UDP
                              description: Absent for TCP.
                            hostIP:
                              type: string
                              minLength: 1
                              maxLength: 45
                            hostPort:
                              type: integer
                              minimum: 1
                              maximum: 65535
                              format: int32
                          required:
                            - port
                            - hostIP
                            - hostPort
                        description: Where its ports are on the engine's host.
                      problem:
                        type: string
                        description: What of it is not served, and why.
                    required:
                      - name
                      - namespace
                  description: The cluster's Services of type LoadBalancer.
                gateways:
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        minLength: 1
                        maxLength: 253
                      namespace:
                        type: string
                        minLength: 1
                        maxLength: 63
                      address:
                        type: string
                        minLength: 1
                        maxLength: 45
                        description: On the engine's network.
                      ports:
                        type: array
                        items:
                          type: object
                          properties:
                            port:
                              type: integer
                              minimum: 1
                              maximum: 65535
                              format: int32
                            protocol:
                              type: string
                              enum:
                                - UDP
                              description: Absent for TCP.
                            hostIP:
                              type: string
                              minLength: 1
                              maxLength: 45
                            hostPort:
                              type: integer
                              minimum: 1
                              maximum: 65535
                              format: int32
                          required:
                            - port
                            - hostIP
                            - hostPort
                        description: Where its ports are on the engine's host.
                      problem:
                        type: string
                        description: What of it is not served, and why.
                    required:
                      - name
                      - namespace
                  description: Its Gateways. kube-system/capd serves its Ingresses too.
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
                      description: True once the load balancer has an address.
                  minProperties: 1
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
