# Lets the services ask GKE's metadata server for credentials. Turn Workload Identity on for every node pool:
# without it, the first address gives out the node's own credentials.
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
    # With Dataplane V2.
    - to:
        - ipBlock: {cidr: 169.254.169.254/32}
      ports:
        - port: 80
    # Without it.
    - to:
        - ipBlock: {cidr: 169.254.169.252/32}
      ports:
        - port: 988
