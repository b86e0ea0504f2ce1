# A simulated chain and local memory: no keys, and no traffic beyond the cluster but DNS.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rimba-demo
resources:
  - ../../base
# components:
#   - ../../components/prometheus-operator
images:
  - {name: rimba, newName: rimba, newTag: 0.3.0}
secretGenerator:
  # Public, and it guards only simulated data.
  - name: rimba-redis
    literals: [password=rimba-demo-password]
patches:
  - path: ingest.yaml
  - path: anonymous.yaml
    target: {kind: Deployment, name: naturalist|scorer}
  # The base reserves Redis's memory for a million rounds, which a laptop's cluster may not have.
  - target: {kind: StatefulSet, name: redis}
    patch: '[{"op": "replace", "path": "/spec/template/spec/containers/0/resources/requests/memory", "value": "256Mi"}]'
