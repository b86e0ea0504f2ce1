# Nothing may connect to the pod. A receiver inside the cluster, or on a port other than 443, needs one more rule.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: alerts
  labels:
    app.kubernetes.io/name: rimba
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: rimba
      app.kubernetes.io/component: alerts
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: rimba
              app.kubernetes.io/component: naturalist
      ports:
        - port: 50051
    # DNS, at any address: GKE's resolver and node-local ones are not pods, so no selector matches them.
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    # The webhook. A policy cannot name hosts.
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
      ports:
        - port: 443
