# promtool test rules config/alerts-test.yaml
# Each case has a deployment in trouble, `sick`, beside one that must stay quiet.
rule_files: [alerts.yaml]
tests:
  - name: nothing scraped is an alert, once the last sample is old
    interval: 1m
    input_series:
      - {series: rimba_store_up, values: 1x5 stale}
    alert_rule_test:
      - {alertname: RimbaAbsent, eval_time: 5m}
      - alertname: RimbaAbsent
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: Prometheus scrapes no RIMBA process. Check the pods and the scrape config.}

  - name: only RIMBA's own targets count as down
    interval: 1m
    input_series:
      - {series: 'up{job="rimba",instance="sick"}', values: 0x10}
      - {series: 'up{job="rimba",instance="well"}', values: 1x10}
      - {series: 'up{job="other",instance="other"}', values: 0x10}
    alert_rule_test:
      - alertname: RimbaReplicaDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: rimba, instance: sick}
            exp_annotations: {summary: sick does not answer. Read its log.}

  - name: a service is down when it is missing or holds no lease, and a standby is not
    interval: 1m
    input_series:
      - {series: 'rimba_store_up{namespace="sick"}', values: 1x10}
      - {series: 'rimba_lease_held{namespace="sick",lease="ingest"}', values: 0x10}
      - {series: 'rimba_store_up{namespace="well"}', values: 1x10}
      - {series: 'rimba_lease_held{namespace="well",lease="ingest",instance="a"}', values: 1x10}
      - {series: 'rimba_lease_held{namespace="well",lease="ingest",instance="b"}', values: 0x10}
      - {series: 'rimba_lease_held{namespace="well",lease="naturalist"}', values: 1x10}
      - {series: 'rimba_stream_lag_entries{namespace="well",reader="scorer"}', values: 0x10}
    alert_rule_test:
      - alertname: RimbaIngestDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: sick}
            exp_annotations: {summary: "No ingest holds the lease, so no checkpoint is stored. Check its pods and Redis."}
      - alertname: RimbaNaturalistDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: sick}
            exp_annotations: {summary: "No naturalist holds the lease, so no call is written. Check its pods and Redis."}
      - alertname: RimbaScorerDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: sick}
            exp_annotations: {summary: "No scorer is running, so the headline is not watched. Check its pods."}

  - name: one replica without the store is enough
    interval: 1m
    input_series:
      - {series: 'rimba_store_up{namespace="sick",instance="a"}', values: 0x5}
      - {series: 'rimba_store_up{namespace="sick",instance="b"}', values: 1x5}
      - {series: 'rimba_store_up{namespace="well"}', values: 1x5}
    alert_rule_test:
      - alertname: RimbaStoreDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: sick}
            exp_annotations: {summary: "A replica cannot reach the store, or cannot write to it. Its log says why."}

  - name: the archive is down when its writer fails, whatever a standby says, and not for a short outage
    interval: 1m
    input_series:
      - {series: 'rimba_archive_up{namespace="sick",instance="a"}', values: 0x10}
      - {series: 'rimba_archive_up{namespace="sick",instance="b"}', values: 1x10}
      - {series: 'rimba_archive_up{namespace="well"}', values: 1x3 0x6}
      - {series: 'rimba_store_up{namespace="without-archive"}', values: 1x10}
    alert_rule_test:
      - alertname: RimbaArchiveDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: sick}
            exp_annotations: {summary: "The ledger is not being archived, so its newest entries have no copy and Redis grows. The naturalist's log says why, and whether it needs a take-over."}

  - name: a Redis without maxmemory is never full
    interval: 1m
    input_series:
      - {series: 'rimba_redis_memory_used_bytes{namespace="sick"}', values: 900x15}
      - {series: 'rimba_redis_memory_max_bytes{namespace="sick"}', values: 1000x15}
      - {series: 'rimba_redis_memory_used_bytes{namespace="well"}', values: 700x15}
      - {series: 'rimba_redis_memory_max_bytes{namespace="well"}', values: 1000x15}
      - {series: 'rimba_redis_memory_used_bytes{namespace="unbounded"}', values: 900x15}
      - {series: 'rimba_redis_memory_max_bytes{namespace="unbounded"}', values: 0x15}
    alert_rule_test:
      - alertname: RimbaRedisMemoryHigh
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: sick}
            exp_annotations: {summary: "Redis uses 90% of maxmemory. Raise it, since a full Redis stops the ledger."}

  - name: lag must last
    interval: 1m
    input_series:
      - {series: 'rimba_chain_lag_seconds{namespace="sick",instance="leader"}', values: 120x10}
      - {series: 'rimba_chain_lag_seconds{namespace="sick",instance="standby"}', values: 0x10}
      - {series: 'rimba_chain_lag_seconds{namespace="well"}', values: 1x4 120 120}
      - {series: 'rimba_stream_lag_entries{namespace="sick",reader="scorer",stream="rimba:rounds"}', values: 500x10}
      - {series: 'rimba_stream_lag_entries{namespace="well",reader="scorer",stream="rimba:rounds"}', values: 0x4 500 500}
    alert_rule_test:
      - alertname: RimbaChainLag
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: sick}
            exp_annotations: {summary: The newest checkpoint is 2m 0s old. Ingest's log names the endpoint at fault.}
      - alertname: RimbaStreamLag
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: sick, reader: scorer, stream: "rimba:rounds"}
            exp_annotations: {summary: "A scorer is 500 entries behind rimba:rounds. Check its CPU."}

  - name: a new gap fires and clears
    interval: 1m
    input_series:
      - {series: 'rimba_gaps_total{namespace="sick"}', values: 0x5 1x30}
      - {series: 'rimba_gaps_total{namespace="well"}', values: 3x35}
    alert_rule_test:
      - alertname: RimbaGap
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: sick}
            exp_annotations: {summary: A gap voided the open rounds. Ingest's log says why.}
      - {alertname: RimbaGap, eval_time: 25m}

  - name: a headline that never had a round has not stalled
    interval: 1m
    input_series:
      - {series: 'rimba_headline_last_round_timestamp_seconds{namespace="sick"}', values: 60x120}
      - {series: 'rimba_headline_last_round_timestamp_seconds{namespace="well"}', values: 0+60x120}
      - {series: 'rimba_headline_last_round_timestamp_seconds{namespace="never"}', values: 0x120}
    alert_rule_test:
      - {alertname: RimbaHeadlineStalled, eval_time: 60m}
      - alertname: RimbaHeadlineStalled
        eval_time: 120m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: sick}
            exp_annotations: {summary: "The headline has gained no round for an hour. Check Tatum's credits, Walrus and late calls."}

  - name: a standby's count from an earlier cycle is ignored
    interval: 1m
    input_series:
      - {series: 'rimba_tatum_credits_used{namespace="sick",instance="a"}', values: 85x5}
      - {series: 'rimba_tatum_credits_cap{namespace="sick",instance="a"}', values: 100x5}
      - {series: 'rimba_lease_held{namespace="sick",instance="a",lease="ingest"}', values: 1x5}
      - {series: 'rimba_tatum_credits_used{namespace="well",instance="a"}', values: 10x5}
      - {series: 'rimba_tatum_credits_cap{namespace="well",instance="a"}', values: 100x5}
      - {series: 'rimba_lease_held{namespace="well",instance="a",lease="ingest"}', values: 1x5}
      - {series: 'rimba_tatum_credits_used{namespace="well",instance="b"}', values: 100x5}
      - {series: 'rimba_tatum_credits_cap{namespace="well",instance="b"}', values: 100x5}
      - {series: 'rimba_lease_held{namespace="well",instance="b",lease="ingest"}', values: 0x5}
    alert_rule_test:
      - alertname: RimbaTatumCreditsLow
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: sick}
            exp_annotations: {summary: 85% of tatum.credit_cap is used. At the cap the headline stops growing.}

  - name: a breaker that closes for a moment is still failing, and one pause is not
    interval: 1m
    input_series:
      - {series: 'rimba_recall_breaker_open{namespace="sick"}', values: 1 1 1 0 1 1 1 0 1 1 1 0 1}
      - {series: 'rimba_recall_breaker_open{namespace="well"}', values: 0x8 1 0 0 0}
    alert_rule_test:
      - alertname: RimbaRecallFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: sick}
            exp_annotations: {summary: Recall from Walrus Memory keeps failing. Run `rimba doctor`.}

  - name: a few late calls are no alert
    interval: 1m
    input_series:
      - {series: 'rimba_calls_total{namespace="sick",memory="fresh"}', values: 0+100x30}
      - {series: 'rimba_late_calls_total{namespace="sick"}', values: 0+50x30}
      - {series: 'rimba_calls_total{namespace="well",memory="fresh"}', values: 0+100x30}
      - {series: 'rimba_late_calls_total{namespace="well"}', values: 0+5x30}
    alert_rule_test:
      - alertname: RimbaLateCalls
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: sick}
            exp_annotations: {summary: 50% of calls are too late for the headline. Check the chain and stream lag.}

  - name: a caller's mistakes are not the server's errors
    interval: 1m
    input_series:
      - {series: 'rimba_grpc_requests_total{namespace="sick",code="OK"}', values: 0+75x15}
      - {series: 'rimba_grpc_requests_total{namespace="sick",code="UNAVAILABLE"}', values: 0+25x15}
      - {series: 'rimba_grpc_requests_total{namespace="well",code="OK"}', values: 0+75x15}
      - {series: 'rimba_grpc_requests_total{namespace="well",code="NOT_FOUND"}', values: 0+25x15}
    alert_rule_test:
      - alertname: RimbaGrpcErrors
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: sick}
            exp_annotations: {summary: 25% of gRPC requests fail on the server's side.}

  - interval: 1m
    input_series:
      - {series: 'rimba_notes_waiting{namespace="stuck"}', values: 3x130}
      - {series: 'rimba_note_jobs_total{namespace="stuck",state="done"}', values: 5x130}
      - {series: 'rimba_notes_waiting{namespace="busy"}', values: 3x130}
      - {series: 'rimba_note_jobs_total{namespace="busy",state="done"}', values: 0+1x130}
    alert_rule_test:
      - eval_time: 2h
        alertname: RimbaNotesNotStored
        exp_alerts:
          - exp_labels: {namespace: stuck, severity: warning}
            exp_annotations:
              summary: Notes are waiting, and Walrus Memory has stored none for an hour. The naturalist's log has the cause.

  - name: a flood and a surge fire, and a steady day does not
    interval: 1m
    input_series:
      - {series: 'rimba_flood_calls_total{namespace="sick"}', values: 0x300 10+10x20}
      - {series: 'rimba_flood_calls_total{namespace="well"}', values: 7x321}
      - {series: 'rimba_sightings_total{namespace="sick"}', values: 0+2x300 660+60x20}
      - {series: 'rimba_sightings_total{namespace="well"}', values: 0+2x300 606+6x20}
    alert_rule_test:
      - alertname: RimbaFlood
        eval_time: 320m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: sick}
            exp_annotations: {summary: "A sender has made over 60 large transfers in an hour. Its rounds teach nothing and are not scored, but they fill the ledger."}
      - alertname: RimbaSightingSurge
        eval_time: 320m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: sick}
            exp_annotations: {summary: "Sightings come at over five times the day's rate. Unless ingest is catching up, many addresses may be skewing the scores."}
