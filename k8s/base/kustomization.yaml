# Apply an overlay, not this: the base has no route to a chain.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - redis.yaml
  - ingest.yaml
  - naturalist.yaml
  - scorer.yaml
  - network.yaml
labels:
  - pairs:
      app.kubernetes.io/name: rimba
    includeSelectors: true
# The generated name carries a hash, so a changed setting restarts the pods.
configMapGenerator:
  - name: rimba
    files: [rimba.toml]
patches:
  - path: pod.yaml
    target: {kind: Deployment}
  - path: resources.yaml
