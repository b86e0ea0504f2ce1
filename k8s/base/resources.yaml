# Every request and limit, from docs/performance.md: memory is requested at the peak of a million
# rounds, with at least twice that as the limit. RIMBA starts up to two worker threads for each CPU of the limit.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ingest
spec:
  template:
    spec:
      containers:
        - name: rimba
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {cpu: "1", memory: 256Mi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: naturalist
spec:
  template:
    spec:
      containers:
        - name: rimba
          resources:
            requests: {cpu: 250m, memory: 480Mi}
            limits: {cpu: "2", memory: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scorer
spec:
  template:
    spec:
      containers:
        - name: rimba
          resources:
            requests: {cpu: 50m, memory: 480Mi}
            limits: {cpu: "2", memory: 1Gi}
---
# The limit leaves room above redis.yaml's maxmemory for the fork that rewrites the append-only file.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redis
spec:
  template:
    spec:
      containers:
        - name: redis
          resources:
            requests: {cpu: 100m, memory: 2Gi}
            limits: {cpu: "1", memory: 3Gi}
