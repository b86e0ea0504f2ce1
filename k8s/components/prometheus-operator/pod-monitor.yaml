apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: rimba
  labels:
    app.kubernetes.io/name: rimba
spec:
  # This gives job="rimba", which the alerts look for.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: rimba
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [ingest, naturalist, scorer]}
  podMetricsEndpoints:
    - {port: http, path: /metrics, interval: 15s}
