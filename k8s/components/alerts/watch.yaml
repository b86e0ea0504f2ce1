# A StatefulSet never runs two pods on one cursor file, as a Deployment may while it rolls.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: alerts
  labels:
    app.kubernetes.io/name: rimba
    app.kubernetes.io/component: alerts
spec:
  # A second replica would post every event again.
  replicas: 1
  # Nothing connects to the pod, so no Service has this name. Older API servers require the field.
  serviceName: alerts
  # Under the default policy, a pod that keeps exiting on a wrong flag would block the rollout that mends it.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: rimba
      app.kubernetes.io/component: alerts
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rimba
        app.kubernetes.io/component: alerts
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The cursor is saved after each delivery, so there is nothing to wait for.
      terminationGracePeriodSeconds: 5
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        # It has no port to probe. It reconnects by itself, and exits on a refusal that will not pass.
        - name: rimba
          image: rimba:0.3.0
          # `rimba watch --help` lists the formats and the filters.
          args: [watch, --cursor-file, /data/alerts.cursor, --format, json, --calls-only, --no-routine]
          env:
            - {name: RIMBA_SERVER, value: "http://naturalist:50051"}
            - name: RIMBA_WEBHOOK_URL
              valueFrom:
                secretKeyRef: {name: rimba-alerts, key: webhook-url}
            - name: RIMBA_WEBHOOK_SECRET
              valueFrom:
                secretKeyRef: {name: rimba-alerts, key: webhook-secret, optional: true}
            - name: RIMBA_API_KEY
              valueFrom:
                secretKeyRef: {name: rimba-alerts, key: api-key, optional: true}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {cpu: "1", memory: 128Mi}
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
        # The cursor is one line, but many storage classes offer nothing smaller.
        resources:
          requests: {storage: 1Gi}
