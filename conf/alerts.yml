# Prometheus alert rules for delayqd. List this file under rule_files, and name the scrape job
# "delayq". docs/metrics.md describes the metrics.
groups:
  - name: delayq
    rules:
      - alert: DelayqDown
        expr: up{job="delayq"} == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."

      # A percentile keeps its last value while nothing is delivered.
      - alert: DelayqLate
        expr: |
          delayq_lateness_seconds{percentile="99"} > 1
            and ignoring (percentile) rate(delayq_delivered_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "One delivery in a hundred starts {{ $value | humanizeDuration }} late or more."

      - alert: DelayqDeadJobs
        expr: delayq_jobs{state="dead"} > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} jobs have run out of attempts."

      # A series is never dead: it goes on to its next time.
      - alert: DelayqFiringFailed
        expr: increase(delayq_failed_firings_total[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "A firing of a repeating job has failed for good. The log names the job."
      - alert: DelayqFiringSkipped
        expr: increase(delayq_skipped_firings_total[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "A repeating job has passed over a time, as the firing before it ended too late."
      - alert: DelayqReadsFail
        expr: increase(delayq_failed_reads_total[15m]) > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} cannot read some of its journal. The log says where."
      - alert: DelayqDiskFull
        expr: delayq_disk_full == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} refuses new jobs for lack of disk space."

      - alert: DelayqDiskSlow
        expr: |
          delayq_sync_seconds{percentile="99"} > 0.1
            and ignoring (percentile) rate(delayq_syncs_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "One sync in a hundred takes {{ $value | humanizeDuration }} or more."

      - alert: DelayqNotConsumed
        expr: |
          delayq_queue_oldest_ready_age_seconds > 300
            and delayq_queue_paused == 0
            and rate(delayq_queue_delivered_total[5m]) == 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "Nobody has taken the ready jobs of {{ $labels.queue }} for five minutes."

      # Queues beyond the first hundred have no series of their own.
      - alert: DelayqOldReadyJob
        expr: delayq_oldest_ready_age_seconds > 3600 and delayq_queues_truncated == 1
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "A job in some queue has been ready for {{ $value | humanizeDuration }}."
