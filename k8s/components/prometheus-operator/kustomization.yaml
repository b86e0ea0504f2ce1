# Needs the Prometheus Operator's CRDs, so no overlay includes it by default.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - pod-monitor.yaml
  - rules.yaml
