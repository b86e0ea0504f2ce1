# Posts calls to a webhook. No overlay includes it by default, since it needs a Secret that is made by hand:
#
#   kubectl -n rimba create secret generic rimba-alerts --from-literal=webhook-url="$RIMBA_WEBHOOK_URL" \
#     --from-literal=webhook-secret="$RIMBA_WEBHOOK_SECRET" --from-literal=api-key="$RIMBA_API_KEY"
#
# Leave out webhook-secret for a chat, and api-key where anyone may read. Set the format and the filters in watch.yaml.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - watch.yaml
  - network.yaml
