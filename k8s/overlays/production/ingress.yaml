# TLS ends at the cluster's default ingress controller. For another one, add `ingressClassName` to each spec.
# The annotations, here and in h2c.yaml, suit Traefik. Another controller must speak HTTP/2 to the gRPC port,
# must not buffer /v1/calls, and must wait as long as a bot's Resolve does.
#
# The reef page and the JSON routes. /metrics needs no key, so it is not routed.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: http
  labels:
    app.kubernetes.io/name: rimba
  annotations:
    traefik.ingress.kubernetes.io/router.tls: "true"
spec:
  tls:
    # CHANGE the host, here and in the rule.
    - {hosts: [rimba.example], secretName: rimba-tls}
  rules:
    - host: rimba.example
      http:
        paths:
          - {path: /, pathType: Exact, backend: {service: {name: scorer, port: {name: http}}}}
          - {path: /page, pathType: Prefix, backend: {service: {name: scorer, port: {name: http}}}}
          - {path: /v1, pathType: Prefix, backend: {service: {name: scorer, port: {name: http}}}}
          - {path: /v1/predict, pathType: Prefix, backend: {service: {name: naturalist, port: {name: http}}}}
          - {path: /v1/resolve, pathType: Prefix, backend: {service: {name: naturalist, port: {name: http}}}}
          - {path: /v1/forecasts, pathType: Prefix, backend: {service: {name: naturalist, port: {name: http}}}}
---
# gRPC. It is an Ingress of its own because some controllers choose the protocol for a whole Ingress.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: grpc
  labels:
    app.kubernetes.io/name: rimba
  annotations:
    traefik.ingress.kubernetes.io/router.tls: "true"
    # For clusters that still run ingress-nginx, which is retired.
    nginx.ingress.kubernetes.io/backend-protocol: GRPC
spec:
  tls:
    # CHANGE the host, here and in the rule.
    - {hosts: [grpc.rimba.example], secretName: rimba-tls}
  rules:
    - host: grpc.rimba.example
      http:
        paths:
          # ingress-nginx before 1.13.2 refuses a dot in a Prefix path. It and Traefik take this type as a prefix.
          - path: /rimba.v1.ScorerService
            pathType: ImplementationSpecific
            backend: {service: {name: scorer, port: {name: grpc}}}
          - {path: /, pathType: Prefix, backend: {service: {name: naturalist, port: {name: grpc}}}}
