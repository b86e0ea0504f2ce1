# The production overlay, reaching a gs:// bucket by GKE's Workload Identity.
# Make your changes, and list components, in ../production.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rimba
resources:
  - ../../identity
  - egress.yaml
