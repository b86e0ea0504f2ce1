# What the three Deployments share.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-service
spec:
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The preStop sleep, then up to 10 s for the process to exit.
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: rimba
          matchLabelKeys: [pod-template-hash]
      containers:
        - name: rimba
          image: rimba:0.3.0
          env:
            - {name: RIMBA_LISTEN, value: "0.0.0.0:50051"}
            - {name: RIMBA_HTTP_LISTEN, value: "0.0.0.0:8080"}
            - {name: RIMBA_REDIS_URL, value: "redis://redis:6379"}
            - name: RIMBA_REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: rimba-redis, key: password}
            - {name: RIMBA_LOG_FORMAT, value: json}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: http, containerPort: 8080}
          # /healthz answers while the ledger is still being read, so there is no startup probe.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          lifecycle:
            # New connections still arrive while the pod's address is being withdrawn.
            preStop:
              sleep: {seconds: 3}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/rimba, readOnly: true}
      volumes:
        - name: config
          configMap: {name: rimba}
