# The production overlay, reaching an S3 bucket by EKS Pod Identity.
# Make your changes, and list components, in ../production.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rimba
resources:
  - ../../identity
  - egress.yaml
