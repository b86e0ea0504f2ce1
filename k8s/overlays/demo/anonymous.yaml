# Anyone in the cluster may read, and nobody may write.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: naturalist-and-scorer
spec:
  template:
    spec:
      containers:
        - name: rimba
          env:
            - {name: RIMBA_API_KEYS, $patch: delete}
            - {name: RIMBA_ACCESS_ANONYMOUS, value: "true"}
