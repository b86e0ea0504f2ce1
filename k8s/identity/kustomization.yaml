# The production overlay, with a ServiceAccount in place of the bucket's keys.
# Apply production-eks or production-gke, not this: it has no route to a cloud's credentials.
# It is not a component, because those are applied before the patch that adds the keys.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rimba
resources:
  - ../overlays/production
  - account.yaml
patches:
  - path: pod.yaml
    target: {kind: Deployment}
