# pod.yaml and resources.yaml complete the Deployment.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scorer
  labels:
    app.kubernetes.io/component: scorer
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: scorer
  template:
    metadata:
      labels:
        app.kubernetes.io/component: scorer
    spec:
      containers:
        - name: rimba
          args: [scorer, --config, /etc/rimba/rimba.toml]
          env:
            - name: RIMBA_API_KEYS
              valueFrom:
                secretKeyRef: {name: rimba-api-keys, key: keys}
---
apiVersion: v1
kind: Service
metadata:
  name: scorer
spec:
  selector:
    app.kubernetes.io/component: scorer
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
    - {name: http, port: 8080, targetPort: http}
---
# One address for each ready replica, for gRPC clients that balance their calls.
apiVersion: v1
kind: Service
metadata:
  name: scorer-headless
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/component: scorer
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: scorer
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: scorer
