# The ledger's only copy. resources.yaml has its requests and limits.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redis
  labels:
    app.kubernetes.io/component: redis
spec:
  serviceName: redis
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: redis
  template:
    metadata:
      labels:
        app.kubernetes.io/component: redis
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: redis:7.2-bookworm
          command: [redis-server]
          args: [
            --bind, 0.0.0.0,
            --port, "6379",
            --requirepass, $(REDISCLI_AUTH),
            --appendonly, "yes",
            --appendfsync, always,
            --save, "",
            --maxmemory, 2gb,
            --maxmemory-policy, noeviction,
          ]
          workingDir: /data
          env:
            # redis-cli reads this name too.
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: rimba-redis, key: password}
          ports:
            - {name: redis, containerPort: 6379}
          # Redis accepts connections while it loads its file, and answers PING with an error.
          livenessProbe:
            tcpSocket: {port: redis}
            periodSeconds: 10
            failureThreshold: 6
          readinessProbe:
            exec:
              command: [redis-cli, -e, -p, "6379", ping]
            periodSeconds: 2
            timeoutSeconds: 2
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/component: redis
  ports:
    - {name: redis, port: 6379, targetPort: redis}
