# Lets ingest reach your own Sui node, which you also list under chain.endpoints in rimba.toml.
# A node at a public address on port 443 is allowed already. With no rule, this policy opens nothing.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: own-node
  labels:
    app.kubernetes.io/name: rimba
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: rimba
      app.kubernetes.io/component: ingest
  policyTypes: [Egress]
  # egress:
  #   - to:
  #       - ipBlock: {cidr: 192.0.2.10/32}
  #     ports:
  #       - port: 9000
