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
  - {name: rimba, newName: rimba, newTag: 0.1.0}
configMapGenerator:
  - name: rimba
    behavior: replace
    files: [rimba.toml]
patches:
  - path: store.yaml
    target: {kind: Deployment}
  # The base's Redis pod, with its Service and its network policy.
  - target: {name: redis}
    patch: '{$patch: delete, apiVersion: v1, kind: Any, metadata: {name: redis}}'
