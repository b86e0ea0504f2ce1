# Only DNS may leave the cluster. Policies add up, so an overlay opens more with one of its own.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: redis
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: rimba
      app.kubernetes.io/component: redis
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: rimba
      ports:
        - port: 6379
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: services
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: rimba
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [ingest, naturalist, scorer]}
  policyTypes: [Ingress, Egress]
  ingress:
    # Bots, an ingress controller and Prometheus, from any namespace.
    - from:
        - namespaceSelector: {}
      ports:
        - port: 50051
        - port: 8080
  egress:
    - to:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: rimba
              app.kubernetes.io/component: redis
      ports:
        - port: 6379
    # DNS, at any address: GKE's resolver and node-local ones are not pods, so no selector matches them.
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    # An OpenTelemetry collector.
    - to:
        - namespaceSelector: {}
      ports:
        - port: 4317
