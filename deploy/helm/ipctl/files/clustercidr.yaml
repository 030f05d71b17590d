# ClusterCIDR, for clusters that do not have it yet. Objects written for
# node-ipam-controller apply unchanged. See docs/pod-cidrs.md.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clustercidrs.networking.x-k8s.io
spec:
  group: networking.x-k8s.io
  scope: Cluster
  names:
    kind: ClusterCIDR
    listKind: ClusterCIDRList
    plural: clustercidrs
    singular: clustercidr
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: IPv4, type: string, jsonPath: .spec.ipv4}
        - {name: IPv6, type: string, jsonPath: .spec.ipv6}
        - {name: Host Bits, type: integer, jsonPath: .spec.perNodeHostBits}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A range of addresses from which nodes get their pod CIDRs.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [perNodeHostBits]
              x-kubernetes-validations:
                - rule: (has(self.ipv4) && self.ipv4 != '') || (has(self.ipv6) && self.ipv6 != '')
                  message: set ipv4, ipv6 or both
                - rule: self == oldSelf
                  message: the spec cannot change, as nodes keep their blocks; create another ClusterCIDR
              properties:
                perNodeHostBits:
                  description: The size of a node's block, in both families. 8 gives an IPv4 /24 and an IPv6 /120.
                  type: integer
                  format: int32
                ipv4:
                  description: The IPv4 range, as in 10.244.0.0/16.
                  type: string
                ipv6:
                  description: The IPv6 range, as in fd00:10:244::/112.
                  type: string
                nodeSelector:
                  description: The nodes that the range serves. Without it, the range serves any node, after those that have one.
                  type: object
                  x-kubernetes-map-type: atomic
                  required: [nodeSelectorTerms]
                  properties:
                    nodeSelectorTerms:
                      description: A node is selected when it meets every requirement of any one term.
                      type: array
                      items:
                        type: object
                        properties:
                          matchExpressions:
                            description: Requirements on the node's labels.
                            type: array
                            items:
                              type: object
                              required: [key, operator]
                              properties:
                                key: {type: string}
                                operator: {type: string, description: "In, NotIn, Exists, DoesNotExist, Gt or Lt."}
                                values: {type: array, items: {type: string}}
                          matchFields:
                            description: Requirements on the node's metadata.name.
                            type: array
                            items:
                              type: object
                              required: [key, operator]
                              properties:
                                key: {type: string}
                                operator: {type: string, description: In or NotIn.}
                                values: {type: array, items: {type: string}}
