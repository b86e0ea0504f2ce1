# Lets every service reach Redis and the archive. A policy cannot name hosts.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: store
  labels:
    app.kubernetes.io/name: rimba
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: rimba
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [ingest, naturalist, scorer]}
  policyTypes: [Egress]
  egress:
    # CHANGE to Redis's network and ports. For Redis Cluster, they must cover every node.
    - to:
        - ipBlock: {cidr: 192.0.2.0/24}
      ports:
        - port: 6379
    # The archive, at a public address. A private endpoint needs a rule of its own.
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
      ports:
        - port: 443
