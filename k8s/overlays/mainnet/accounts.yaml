# Without its Secret, ingest follows Sui's public node and the naturalist keeps local memory.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ingest
spec:
  template:
    spec:
      containers:
        - name: rimba
          env:
            - name: TATUM_API_KEY
              valueFrom:
                secretKeyRef: {name: rimba-tatum, key: api-key, optional: true}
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
          env:
            - name: MEMWAL_DELEGATE_KEY
              valueFrom:
                secretKeyRef: {name: rimba-walrus, key: delegate-key, optional: true}
            - name: MEMWAL_ACCOUNT_ID
              valueFrom:
                secretKeyRef: {name: rimba-walrus, key: account-id, optional: true}
