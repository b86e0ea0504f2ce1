# The mainnet overlay, with a Redis that you rent or run elsewhere, an archive, and an Ingress with TLS.
# Each value to change is marked CHANGE. The Secrets are made by hand: see docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rimba
resources:
  - ../mainnet
  - egress.yaml
  - own-node.yaml
  - ingress.yaml
# components:
#   - ../../components/prometheus-operator
images:
  # CHANGE to the image that you pushed.
  - {name: rimba, newName: rimba, newTag: 0.3.0}
configMapGenerator:
  - name: rimba
    behavior: replace
    files: [rimba.toml]
patches:
  - path: store.yaml
    target: {kind: Deployment}
  - path: h2c.yaml
    target: {kind: Service, name: naturalist|scorer}
  # The base's Redis pod, with its Service and its network policy.
  - target: {name: redis}
    patch: '{$patch: delete, apiVersion: v1, kind: Any, metadata: {name: redis}}'
