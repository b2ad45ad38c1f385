# For `promtool test rules`: each alert fires for the sick instance, and for no other.
rule_files:
  - ../../conf/alerts.yml
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="delayq",instance="sick"}', values: 0x20}
      - {series: 'up{job="delayq",instance="well"}', values: 1x20}

      - {series: 'delayq_lateness_seconds{percentile="99",instance="sick"}', values: 2x20}
      - {series: 'delayq_delivered_total{instance="sick"}', values: 0+9x20}
      - {series: 'delayq_lateness_seconds{percentile="99",instance="idle"}', values: 2x20}
      - {series: 'delayq_delivered_total{instance="idle"}', values: 9x20}
      - {series: 'delayq_lateness_seconds{percentile="99",instance="well"}', values: 0.001x20}
      - {series: 'delayq_delivered_total{instance="well"}', values: 0+9x20}

      - {series: 'delayq_jobs{state="dead",instance="sick"}', values: 1x20}
      - {series: 'delayq_jobs{state="dead",instance="well"}', values: 0x20}
      - {series: 'delayq_jobs{state="waiting",instance="well"}', values: 9x20}

      - {series: 'delayq_failed_firings_total{instance="sick"}', values: 0+1x20}
      - {series: 'delayq_failed_firings_total{instance="well"}', values: 9x20}
      - {series: 'delayq_skipped_firings_total{instance="sick"}', values: 0+1x20}
      - {series: 'delayq_skipped_firings_total{instance="well"}', values: 9x20}
      - {series: 'delayq_failed_reads_total{instance="sick"}', values: 0+1x20}
      - {series: 'delayq_failed_reads_total{instance="well"}', values: 9x20}

      - {series: 'delayq_disk_full{instance="sick"}', values: 1x20}
      - {series: 'delayq_disk_full{instance="well"}', values: 0x20}

      - {series: 'delayq_sync_seconds{percentile="99",instance="sick"}', values: 0.5x20}
      - {series: 'delayq_syncs_total{instance="sick"}', values: 0+9x20}
      - {series: 'delayq_sync_seconds{percentile="99",instance="idle"}', values: 0.5x20}
      - {series: 'delayq_syncs_total{instance="idle"}', values: 9x20}

      - {series: 'delayq_queue_oldest_ready_age_seconds{queue="q",instance="sick"}', values: 0+60x20}
      - {series: 'delayq_queue_paused{queue="q",instance="sick"}', values: 0x20}
      - {series: 'delayq_queue_delivered_total{queue="q",instance="sick"}', values: 9x20}
      - {series: 'delayq_queue_oldest_ready_age_seconds{queue="q",instance="paused"}', values: 0+60x20}
      - {series: 'delayq_queue_paused{queue="q",instance="paused"}', values: 1x20}
      - {series: 'delayq_queue_delivered_total{queue="q",instance="paused"}', values: 9x20}
      - {series: 'delayq_queue_oldest_ready_age_seconds{queue="q",instance="busy"}', values: 0+60x20}
      - {series: 'delayq_queue_paused{queue="q",instance="busy"}', values: 0x20}
      - {series: 'delayq_queue_delivered_total{queue="q",instance="busy"}', values: 0+9x20}

      - {series: 'delayq_oldest_ready_age_seconds{instance="sick"}', values: 7200x20}
      - {series: 'delayq_queues_truncated{instance="sick"}', values: 1x20}
      - {series: 'delayq_oldest_ready_age_seconds{instance="paused"}', values: 7200x20}
      - {series: 'delayq_queues_truncated{instance="paused"}', values: 0x20}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="DelayqDown",instance="sick"}', value: 1}
          - {labels: '{alertname="DelayqLate",instance="sick"}', value: 1}
          - {labels: '{alertname="DelayqDeadJobs",instance="sick"}', value: 1}
          - {labels: '{alertname="DelayqFiringFailed",instance="sick"}', value: 1}
          - {labels: '{alertname="DelayqFiringSkipped",instance="sick"}', value: 1}
          - {labels: '{alertname="DelayqReadsFail",instance="sick"}', value: 1}
          - {labels: '{alertname="DelayqDiskFull",instance="sick"}', value: 1}
          - {labels: '{alertname="DelayqDiskSlow",instance="sick"}', value: 1}
          - {labels: '{alertname="DelayqNotConsumed",instance="sick"}', value: 1}
          - {labels: '{alertname="DelayqOldReadyJob",instance="sick"}', value: 1}
