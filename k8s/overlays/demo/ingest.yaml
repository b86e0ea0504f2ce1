# The simulated node runs inside ingest, so two pods would be two chains.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ingest
spec:
  replicas: 1
  strategy: {type: Recreate}
  template:
    spec:
      containers:
        - name: rimba
          # At this speed a round's 15 minutes take 30 s.
          args: [ingest, --config, /etc/rimba/rimba.toml, --demo, --speed, "30"]
