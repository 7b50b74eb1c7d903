# promtool test rules deploy/prometheus/rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: each label alert fires at once, and resolves at once
    interval: 1m
    input_series:
      - series: labelmon_source_up{stream="edge", instance="a:9464"}
        values: 1x10
      - series: labelmon_alert{stream="edge", window="w", alert="LabelsUnrelatedToTraffic"}
        values: 0 1 0 0 0 0
      - series: labelmon_alert{stream="edge", window="w", alert="LabelQualityLow"}
        values: 0 0 1 0 0 0
      - series: labelmon_alert{stream="edge", window="w", alert="LabelQualityDropped"}
        values: 0 0 0 1 0 0
      - series: labelmon_alert{stream="edge", window="w", alert="LabelsContradictHistory"}
        values: 0 0 0 0 1 0
    alert_rule_test:
      - {alertname: LabelsUnrelatedToTraffic, eval_time: 2m}
      - alertname: LabelsUnrelatedToTraffic
        eval_time: 1m
        exp_alerts:
          - exp_labels: {stream: edge, window: w, alert: LabelsUnrelatedToTraffic, severity: warning}
            exp_annotations:
              summary: The labels of edge fit the traffic no better than chance.
              description: Stream edge, window w.
              status_page: http://a:9464/#edge
              runbook_url: docs/runbooks.md#labelsunrelatedtotraffic
      - {alertname: LabelQualityLow, eval_time: 3m}
      - alertname: LabelQualityLow
        eval_time: 2m
        exp_alerts:
          - exp_labels: {stream: edge, window: w, alert: LabelQualityLow, severity: warning}
            exp_annotations:
              summary: The label quality of edge stays under its floor.
              description: Stream edge, window w.
              status_page: http://a:9464/#edge
              runbook_url: docs/runbooks.md#labelqualitylow
      - {alertname: LabelQualityDropped, eval_time: 4m}
      - alertname: LabelQualityDropped
        eval_time: 3m
        exp_alerts:
          - exp_labels: {stream: edge, window: w, alert: LabelQualityDropped, severity: warning}
            exp_annotations:
              summary: More labels of edge look wrong than before.
              description: Stream edge, window w.
              status_page: http://a:9464/#edge
              runbook_url: docs/runbooks.md#labelqualitydropped
      - {alertname: LabelsContradictHistory, eval_time: 5m}
      - alertname: LabelsContradictHistory
        eval_time: 4m
        exp_alerts:
          - exp_labels: {stream: edge, window: w, alert: LabelsContradictHistory, severity: warning}
            exp_annotations:
              summary: Familiar traffic of edge now carries other labels.
              description: Stream edge, window w.
              status_page: http://a:9464/#edge
              runbook_url: docs/runbooks.md#labelscontradicthistory

  - name: a label alert says class, onset and size, also while its pod is replaced
    interval: 1m
    input_series:
      - series: labelmon_source_up{stream="edge", pod="old", status_page="https://labels.example/"}
        values: 1x4 stale
      - series: labelmon_alert{stream="edge", window="w", group="a\"b", alert="LabelQualityDropped", pod="old"}
        values: 1x4 stale
      - series: labelmon_alert_info{stream="edge", window="w", group="a\"b", alert="LabelQualityDropped", pod="old", severity="critical", class="dos"}
        values: 1x4 stale
      - series: labelmon_alert_onset_timestamp_seconds{stream="edge", window="w", group="a\"b", alert="LabelQualityDropped", pod="old"}
        values: 1800000000x4 stale
      - series: labelmon_alert_size_ratio{stream="edge", window="w", group="a\"b", alert="LabelQualityDropped", pod="old"}
        values: 0.12x4 stale
      - series: labelmon_alert{stream="edge", window="w", group="a\"b", alert="LabelQualityDropped", pod="new"}
        values: _x11 1 1 0 stale
      - series: labelmon_alert_info{stream="edge", window="w", group="a\"b", alert="LabelQualityDropped", pod="new", severity="critical", class="scan"}
        values: _x11 1 1 stale
    alert_rule_test:
      - alertname: LabelQualityDropped
        eval_time: 3m
        exp_alerts: &dropped
          - exp_labels: {stream: edge, window: w, group: 'a"b', alert: LabelQualityDropped, severity: critical}
            exp_annotations:
              summary: More labels of edge look wrong than before.
              description: >-
                Stream edge, window w, group a"b. Class most affected: dos.
                Onset: 2027-01-15 08:00:00 UTC. Size: 12%.
              status_page: https://labels.example/#edge
              runbook_url: docs/runbooks.md#labelqualitydropped
      - {alertname: LabelQualityDropped, eval_time: 10m, exp_alerts: *dropped}
      # The old pod's last sample does not bring it back when the new pod goes too.
      - {alertname: LabelQualityDropped, eval_time: 14m}
    promql_expr_test:
      # One alert, at each of 13 evaluations, although the pod and the class changed.
      - expr: sum by (severity) (count_over_time(ALERTS{alertname="LabelQualityDropped"}[20m]))
        eval_time: 14m
        exp_samples: [{labels: '{severity="critical"}', value: 13}]

  - name: a restart of five minutes under a new name raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="labelmon", pod="old"}', values: 1x29 0 0 stale}
      - {series: 'up{job="labelmon", pod="new"}', values: _x33 0 0 1x40}
      - {series: 'labelmon_source_up{stream="edge", pod="old"}', values: 1x29 stale}
      - {series: 'labelmon_source_up{stream="edge", pod="new"}', values: _x35 0 1x39}
      - {series: 'labelmon_records_total{stream="edge", pod="old"}', values: 0+6000x29 stale}
      - {series: 'labelmon_records_total{stream="edge", pod="new"}', values: _x35 0+12000x5 66000+6000x34}
      - {series: 'labelmon_consumer_lag_records{stream="edge", pod="old"}', values: 10x29 stale}
      - {series: 'labelmon_consumer_lag_records{stream="edge", pod="new"}', values: _x35 30010-6000x5 10x34}
      - series: labelmon_last_assessment_timestamp_seconds{stream="edge", window="w", pod="old"}
        values: 0+60x29 stale
      - series: labelmon_last_assessment_timestamp_seconds{stream="edge", window="w", pod="new"}
        values: _x36 2160+60x39
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[2h])', eval_time: 75m}

  - name: the daemon is down, whether its target stays or goes
    interval: 1m
    input_series:
      - {series: 'up{job="labelmon", instance="a"}', values: 1x4 0x4 stale}
      - {series: 'labelmon_source_up{stream="edge", instance="a"}', values: 1x4 stale}
    alert_rule_test:
      - {alertname: LabelmonDown, eval_time: 14m}
      - alertname: LabelmonDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: labelmon is down.
              description: Prometheus has not reached labelmon for ten minutes. Labels go unchecked.
              runbook_url: docs/runbooks.md#labelmondown

  - name: the source is down, and stays so over a restart
    interval: 1m
    input_series:
      - {series: 'labelmon_source_up{stream="edge", instance="a:9464"}', values: 1 1 0x7 stale}
      - {series: 'labelmon_source_up{stream="edge", instance="b:9464"}', values: _x15 0x4 1x20}
    alert_rule_test:
      - {alertname: LabelmonSourceDown, eval_time: 4m}
      - alertname: LabelmonSourceDown
        eval_time: 14m
        exp_alerts:
          - exp_labels: {stream: edge, severity: critical}
            exp_annotations:
              summary: labelmon cannot read edge.
              description: Kafka does not answer for edge. The status page says why.
              status_page: http://a:9464/#edge
              runbook_url: docs/runbooks.md#labelmonsourcedown
      - {alertname: LabelmonSourceDown, eval_time: 32m}

  - name: faults of the input
    interval: 1m
    input_series:
      - {series: 'labelmon_records_total{stream="silent"}', values: 500x30}
      - {series: 'labelmon_records_total{stream="garbled"}', values: 0+900x30}
      - {series: 'labelmon_rejected_records_total{stream="garbled", reason="not_json"}', values: 0+100x30}
      - {series: 'labelmon_records_total{stream="bare"}', values: 0x30}
      - {series: 'labelmon_unlabelled_records_total{stream="bare"}', values: 0+100x30}
      - {series: 'labelmon_records_total{stream="fine"}', values: 0+900x30}
      - {series: 'labelmon_rejected_records_total{stream="fine", reason="not_json"}', values: 0+10x30}
      - {series: 'labelmon_unlabelled_records_total{stream="fine"}', values: 0+90x30}
      - {series: 'labelmon_changed_field_info{stream="edge", window="w", field="bytes"}', values: _x10 1x20}
    alert_rule_test:
      - {alertname: LabelmonNoInput, eval_time: 9m}
      - alertname: LabelmonNoInput
        eval_time: 20m
        exp_alerts:
          - exp_labels: {stream: silent, severity: warning}
            exp_annotations:
              summary: No records arrive on silent.
              description: labelmon has read nothing from silent for 15 minutes.
              status_page: ""
              runbook_url: docs/runbooks.md#labelmonnoinput
      - {alertname: LabelmonManyRejected, eval_time: 9m}
      - alertname: LabelmonManyRejected
        eval_time: 20m
        exp_alerts:
          - exp_labels: {stream: garbled, severity: warning}
            exp_annotations:
              summary: Many records of garbled cannot be used.
              description: 10% of the records are rejected.
              status_page: ""
              runbook_url: docs/runbooks.md#labelmonmanyrejected
      - {alertname: LabelmonManyUnlabelled, eval_time: 9m}
      - alertname: LabelmonManyUnlabelled
        eval_time: 20m
        exp_alerts:
          - exp_labels: {stream: bare, severity: warning}
            exp_annotations:
              summary: Many records of bare have no label.
              description: 100% of the records are unlabelled.
              status_page: ""
              runbook_url: docs/runbooks.md#labelmonmanyunlabelled
      - {alertname: LabelmonInputChanged, eval_time: 9m}
      - alertname: LabelmonInputChanged
        eval_time: 10m
        exp_alerts:
          - exp_labels: {stream: edge, field: bytes, severity: warning}
            exp_annotations:
              summary: The records of edge have changed.
              description: The unit or presence of bytes changed. Check the exporter.
              status_page: ""
              runbook_url: docs/runbooks.md#labelmoninputchanged

  - name: a stalled window is late, but one with a long step is not
    interval: 1m
    input_series:
      - {series: 'labelmon_records_total{stream="edge"}', values: 0+100x30}
      - {series: 'labelmon_last_assessment_timestamp_seconds{stream="edge", window="stalled"}', values: 0x30}
      - {series: 'labelmon_window_step_records{stream="edge", window="stalled"}', values: 100x30}
      - {series: 'labelmon_last_assessment_timestamp_seconds{stream="edge", window="hourly"}', values: 0x30}
      - {series: 'labelmon_window_step_seconds{stream="edge", window="hourly"}', values: 3600x30}
      - {series: 'labelmon_last_assessment_timestamp_seconds{stream="edge", window="large"}', values: 0x30}
      - {series: 'labelmon_window_step_records{stream="edge", window="large"}', values: 5000x30}
    alert_rule_test:
      - {alertname: LabelmonNoRecentAssessment, eval_time: 20m}
      - alertname: LabelmonNoRecentAssessment
        eval_time: 25m
        exp_alerts:
          - exp_labels: {stream: edge, window: stalled, severity: warning}
            exp_annotations:
              summary: edge is not being assessed.
              description: Window stalled of edge was last assessed 25m 0s ago.
              status_page: ""
              runbook_url: docs/runbooks.md#labelmonnorecentassessment

  - name: falling behind, unlike catching up or keeping up
    interval: 1m
    input_series:
      - {series: 'labelmon_records_total{stream="behind"}', values: 0+6000x40}
      - {series: 'labelmon_consumer_lag_records{stream="behind"}', values: 10000+1000x40}
      - {series: 'labelmon_skipped_ahead_records_total{stream="behind"}', values: 0x30 50000x10}
      - {series: 'labelmon_last_assessment_timestamp_seconds{stream="behind", window="w"}', values: 3600+60x40}
      - {series: 'labelmon_window_end_timestamp_seconds{stream="behind", window="w"}', values: 0+60x40}
      - {series: 'labelmon_records_total{stream="recovering"}', values: 0+6000x40}
      - {series: 'labelmon_consumer_lag_records{stream="recovering"}', values: 90000-1000x40}
      - {series: 'labelmon_records_total{stream="fine"}', values: 0+6000x40}
      - {series: 'labelmon_consumer_lag_records{stream="fine"}', values: 0+10x40}
      - {series: 'labelmon_last_assessment_timestamp_seconds{stream="fine", window="w"}', values: 70+60x40}
      - {series: 'labelmon_window_end_timestamp_seconds{stream="fine", window="w"}', values: 0+60x40}
      - {series: 'labelmon_last_assessment_timestamp_seconds{stream="joined", window="w"}', values: 970+60x40}
      - {series: 'labelmon_window_end_timestamp_seconds{stream="joined", window="w"}', values: 0+60x40}
      - {series: 'labelmon_join_wait_seconds{stream="joined"}', values: 900x40}
    alert_rule_test:
      - {alertname: LabelmonLagGrowing, eval_time: 15m}
      - alertname: LabelmonLagGrowing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {stream: behind, severity: warning}
            exp_annotations:
              summary: labelmon is falling behind on behind.
              description: The lag has grown for 15 minutes, to 40k records.
              status_page: ""
              runbook_url: docs/runbooks.md#labelmonlaggrowing
      - {alertname: LabelmonOldData, eval_time: 14m}
      - alertname: LabelmonOldData
        eval_time: 30m
        exp_alerts:
          - exp_labels: {stream: behind, window: w, severity: warning}
            exp_annotations:
              summary: The results for behind describe old records.
              description: Window w of behind ended 1h 0m 0s before it was assessed.
              status_page: ""
              runbook_url: docs/runbooks.md#labelmonolddata
      - {alertname: LabelmonSkippingAhead, eval_time: 30m}
      - alertname: LabelmonSkippingAhead
        eval_time: 32m
        exp_alerts:
          - exp_labels: {stream: behind, severity: warning}
            exp_annotations:
              summary: labelmon passes over records of behind.
              description: The lag passed its limit, so some records were never checked.
              status_page: ""
              runbook_url: docs/runbooks.md#labelmonskippingahead

  - name: a whole day without a score, unlike a new window or one judged once
    interval: 5m
    input_series:
      - {series: 'labelmon_judged{stream="edge", window="never"}', values: 0x300}
      - {series: 'labelmon_judged{stream="edge", window="once"}', values: 0x100 1 0x200}
      - {series: 'labelmon_judged{stream="edge", window="new"}', values: _x200 0x100}
      - {series: 'labelmon_judged{stream="edge", window="removed"}', values: 0x100 stale}
    alert_rule_test:
      - {alertname: LabelmonNotJudgedForADay, eval_time: 23h}
      - alertname: LabelmonNotJudgedForADay
        eval_time: 24h10m
        exp_alerts:
          - exp_labels: {stream: edge, window: never, severity: warning}
            exp_annotations:
              summary: edge has had no score for a day.
              description: Window never of edge has not been judged for a day. The status page says why.
              status_page: ""
              runbook_url: docs/runbooks.md#labelmonnotjudgedforaday

  - name: the state and the configuration
    interval: 1m
    input_series:
      - {series: 'labelmon_state_save_failed{job="labelmon"}', values: 0 1 0 1x10}
      - {series: 'labelmon_reload_failed{job="labelmon"}', values: 0 1 0 1x10}
    alert_rule_test:
      - {alertname: LabelmonStateNotSaved, eval_time: 7m}
      - alertname: LabelmonStateNotSaved
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: labelmon, severity: warning}
            exp_annotations:
              summary: labelmon cannot save its state.
              description: A restart would lose what labelmon has learned since. Check its disk.
              runbook_url: docs/runbooks.md#labelmonstatenotsaved
      - {alertname: LabelmonReloadFailed, eval_time: 7m}
      - alertname: LabelmonReloadFailed
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: labelmon, severity: warning}
            exp_annotations:
              summary: labelmon refused its new configuration.
              description: It runs on the old one, and its next start would fail. The log says why.
              runbook_url: docs/runbooks.md#labelmonreloadfailed
