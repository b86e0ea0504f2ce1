# pod.yaml and resources.yaml complete the Deployment.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: naturalist
  labels:
    app.kubernetes.io/component: naturalist
spec:
  # No `replicas`: each apply would undo the autoscaler's count.
  selector:
    matchLabels:
      app.kubernetes.io/component: naturalist
  template:
    metadata:
      labels:
        app.kubernetes.io/component: naturalist
    spec:
      containers:
        - name: rimba
          args: [naturalist, --config, /etc/rimba/rimba.toml]
          env:
            - name: RIMBA_API_KEYS
              valueFrom:
                secretKeyRef: {name: rimba-api-keys, key: keys}
---
apiVersion: v1
kind: Service
metadata:
  name: naturalist
spec:
  selector:
    app.kubernetes.io/component: naturalist
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
    - {name: http, port: 8080, targetPort: http}
---
# One address for each ready replica, for gRPC clients that balance their calls.
apiVersion: v1
kind: Service
metadata:
  name: naturalist-headless
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/component: naturalist
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: naturalist
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: naturalist
---
# More replicas answer more bots. Only the lease holder writes, however many there are.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: naturalist
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: naturalist}
  minReplicas: 2
  maxReplicas: 6
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 80}
  behavior:
    # Every replica fits the model now and then, and another replica would not shorten that.
    scaleUp:
      stabilizationWindowSeconds: 120
