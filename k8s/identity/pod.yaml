apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-service
spec:
  template:
    spec:
      serviceAccountName: rimba
      containers:
        - name: rimba
          # Static keys would win over the identity.
          env:
            - {name: AWS_ACCESS_KEY_ID, $patch: delete}
            - {name: AWS_SECRET_ACCESS_KEY, $patch: delete}
