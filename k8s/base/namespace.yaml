# Each overlay renames it.
apiVersion: v1
kind: Namespace
metadata:
  name: rimba
  labels:
    pod-security.kubernetes.io/enforce: restricted
    # `enforce` judges only pods. This reports a bad Deployment when it is applied.
    pod-security.kubernetes.io/warn: restricted
