# Lets the services ask the Pod Identity agent for credentials. The node's own metadata service stays closed.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: identity
  labels:
    app.kubernetes.io/name: rimba
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: rimba
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [ingest, naturalist, scorer]}
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock: {cidr: 169.254.170.23/32}
      ports:
        - port: 80
