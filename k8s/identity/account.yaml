# Let it list, read, create and delete the bucket's objects. It needs no Kubernetes role.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: rimba
  labels:
    app.kubernetes.io/name: rimba
  # Only if you bind a cloud's role or account by annotation:
  # annotations:
  #   eks.amazonaws.com/role-arn: arn:aws:iam::ACCOUNT:role/ROLE
  #   iam.gke.io/gcp-service-account: NAME@PROJECT.iam.gserviceaccount.com
# The clouds bring tokens of their own, so the one for Kubernetes's API stays out.
automountServiceAccountToken: false
