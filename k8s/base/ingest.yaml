# pod.yaml and resources.yaml complete the Deployment.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ingest
  labels:
    app.kubernetes.io/component: ingest
spec:
  # One holds the lease and calls the chain; the other stands by.
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: ingest
  template:
    metadata:
      labels:
        app.kubernetes.io/component: ingest
    spec:
      containers:
        - name: rimba
          args: [ingest, --config, /etc/rimba/rimba.toml]
          env:
            # Ingest serves only health and metrics, so it is given no API keys.
            - {name: RIMBA_ACCESS_ANONYMOUS, value: "true"}
---
apiVersion: v1
kind: Service
metadata:
  name: ingest
spec:
  selector:
    app.kubernetes.io/component: ingest
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ingest
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: ingest
