# Sui mainnet. Its Secrets are made by hand: see docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rimba
resources:
  - ../../base
  - egress.yaml
# components:
#   - ../../components/prometheus-operator
images:
  - {name: rimba, newName: rimba, newTag: 0.3.0}
configMapGenerator:
  - name: rimba
    behavior: replace
    files: [rimba.toml]
patches:
  - path: accounts.yaml
