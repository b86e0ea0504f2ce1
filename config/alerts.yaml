# Prometheus alert rules. Deployments are told apart by the label `namespace`, which a lone one may lack.
# After a change, run k8s/components/prometheus-operator/write-rules.
groups:
  - name: rimba
    rules:
      - alert: RimbaAbsent
        expr: absent(rimba_store_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus scrapes no RIMBA process. Check the pods and the scrape config.

      - alert: RimbaReplicaDown
        expr: up{job=~"rimba.*"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Read its log."

      - alert: RimbaIngestDown
        expr: group by (namespace) (rimba_store_up) unless on (namespace) rimba_lease_held{lease="ingest"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No ingest holds the lease, so no checkpoint is stored. Check its pods and Redis.

      - alert: RimbaNaturalistDown
        expr: group by (namespace) (rimba_store_up) unless on (namespace) rimba_lease_held{lease="naturalist"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No naturalist holds the lease, so no call is written. Check its pods and Redis.

      - alert: RimbaScorerDown
        expr: group by (namespace) (rimba_store_up) unless on (namespace) rimba_stream_lag_entries{reader="scorer"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No scorer is running, so the headline is not watched. Check its pods.

      - alert: RimbaStoreDown
        expr: min by (namespace) (rimba_store_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A replica cannot reach the store, or cannot write to it. Its log says why.

      # The gauge is absent where no archive is set.
      - alert: RimbaArchiveDown
        expr: min by (namespace) (rimba_archive_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The ledger is not being archived, so its newest entries have no copy and Redis grows. The naturalist's log says why, and whether it needs a take-over.

      - alert: RimbaRedisMemoryHigh
        expr: max by (namespace) (rimba_redis_memory_used_bytes / (rimba_redis_memory_max_bytes > 0)) > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Redis uses {{ $value | humanizePercentage }} of maxmemory. Raise it, since a full Redis stops the ledger.

      - alert: RimbaChainLag
        expr: max by (namespace) (rimba_chain_lag_seconds) > 60
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The newest checkpoint is {{ $value | humanizeDuration }} old. Ingest's log names the endpoint at fault.

      - alert: RimbaFlood
        expr: sum by (namespace) (increase(rimba_flood_calls_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A sender has made over 60 large transfers in an hour. Its rounds teach nothing and are not scored, but they fill the ledger.

      # A ring of many addresses is no flood, and shows only here.
      - alert: RimbaSightingSurge
        expr: >-
          sum by (namespace) (rate(rimba_sightings_total[15m]))
          > 5 * avg_over_time((sum by (namespace) (rate(rimba_sightings_total[15m])))[1d:15m] offset 30m)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Sightings come at over five times the day's rate. Unless ingest is catching up, many addresses may be skewing the scores.

      - alert: RimbaGap
        expr: sum by (namespace) (increase(rimba_gaps_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A gap voided the open rounds. Ingest's log says why.

      - alert: RimbaStreamLag
        expr: max by (namespace, reader, stream) (rimba_stream_lag_entries) > 240
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.reader }} is {{ $value }} entries behind {{ $labels.stream }}. Check its CPU.

      # The gauge is 0 until the headline has a round. A horizon near an hour needs a longer bound.
      - alert: RimbaHeadlineStalled
        expr: time() - max by (namespace) (rimba_headline_last_round_timestamp_seconds > 0) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The headline has gained no round for an hour. Check Tatum's credits, Walrus and late calls.

      # A standby's count is from its start, so only the lease holder's is read.
      - alert: RimbaTatumCreditsLow
        expr: >-
          max by (namespace) (rimba_tatum_credits_used / (rimba_tatum_credits_cap > 0)
          and on (namespace, instance) rimba_lease_held{lease="ingest"} == 1) > 0.8
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of tatum.credit_cap is used. At the cap the headline stops growing."

      # The breaker closes for a moment after each pause.
      - alert: RimbaRecallFailing
        expr: max by (namespace) (avg_over_time(rimba_recall_breaker_open[10m])) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Recall from Walrus Memory keeps failing. Run `rimba doctor`.

      - alert: RimbaNotesNotStored
        expr: >-
          max by (namespace) (rimba_notes_waiting) > 0
          and sum by (namespace) (increase(rimba_note_jobs_total{state="done"}[1h])) == 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Notes are waiting, and Walrus Memory has stored none for an hour. The naturalist's log has the cause.

      - alert: RimbaLateCalls
        expr: sum by (namespace) (rate(rimba_late_calls_total[15m])) / sum by (namespace) (rate(rimba_calls_total[15m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls are too late for the headline. Check the chain and stream lag."

      - alert: RimbaGrpcErrors
        expr: >-
          sum by (namespace) (rate(rimba_grpc_requests_total{code=~"INTERNAL|UNAVAILABLE|UNKNOWN|DATA_LOSS|DEADLINE_EXCEEDED"}[5m]))
          / sum by (namespace) (rate(rimba_grpc_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of gRPC requests fail on the server's side."
