# Traefik takes the protocol from the Service, for all of its ports. Both of RIMBA's speak HTTP/2.
apiVersion: v1
kind: Service
metadata:
  name: naturalist-and-scorer
  annotations:
    traefik.ingress.kubernetes.io/service.serversscheme: h2c
