# Redis and the archive. Every service uses both: each checks the archive when it starts.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-service
spec:
  template:
    spec:
      containers:
        - name: rimba
          env:
            # CHANGE to your Redis. For Redis Cluster or a serverless ElastiCache, use rediss+cluster://.
            - {name: RIMBA_REDIS_URL, value: "rediss://redis.example:6379"}
            # CHANGE to the bucket's region. For an S3 server other than Amazon's, add AWS_ENDPOINT.
            - {name: AWS_REGION, value: us-east-1}
            # The overlays production-eks and production-gke use a ServiceAccount's identity in place of these.
            - name: AWS_ACCESS_KEY_ID
              valueFrom:
                secretKeyRef: {name: rimba-archive, key: access-key-id}
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom:
                secretKeyRef: {name: rimba-archive, key: secret-access-key}
