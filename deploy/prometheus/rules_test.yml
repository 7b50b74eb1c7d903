# promtool test rules deploy/prometheus/rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: each label alert fires and resolves with its incident, and a notice raises none
    interval: 1m
    input_series:
      - series: labelmon_alert{stream="edge", window="w"}
        values: 0x6
      - series: labelmon_incident_info{stream="edge", window="w", incident="notice", severity="notice"}
        values: 1x6
      - series: labelmon_incident_info{stream="edge", window="w", instance="a:9464", incident="i1", alert="LabelsUnrelatedToTraffic", severity="warning"}
        values: _x1 1 stale
      - series: labelmon_incident_info{stream="edge", window="w", instance="a:9464", incident="i2", alert="LabelQualityLow", severity="warning"}
        values: _x2 1 stale
      - series: labelmon_incident_info{stream="edge", window="w", instance="a:9464", incident="i3", alert="LabelQualityDropped", severity="warning", from="a", to="b"}
        values: _x3 1 stale
      - series: labelmon_incident_info{stream="edge", window="w", instance="a:9464", incident="i4", alert="LabelsContradictHistory", severity="warning", from="a", to="b"}
        values: _x4 1 stale
      - series: labelmon_incident_info{stream="edge", window="w", instance="a:9464", incident="i5", alert="LabelShareShifted", severity="warning", to="b"}
        values: _x5 1 stale
    promql_expr_test:
      - {expr: 'ALERTS{incident!=""}', eval_time: 6m}
    alert_rule_test:
      - {alertname: LabelsUnrelatedToTraffic, eval_time: 2m}
      - alertname: LabelsUnrelatedToTraffic
        eval_time: 1m
        exp_alerts:
          - exp_labels: {stream: edge, window: w, incident: i1, alert: LabelsUnrelatedToTraffic, severity: warning, opened_as: "||"}
            exp_annotations:
              summary: "edge: LabelsUnrelatedToTraffic"
              cause: ""
              description: Incident i1 in stream edge, window w.
              status_page: http://a:9464/#incident-i1
              runbook_url: docs/runbooks.md#labelsunrelatedtotraffic
      - {alertname: LabelQualityLow, eval_time: 3m}
      - alertname: LabelQualityLow
        eval_time: 2m
        exp_alerts:
          - exp_labels: {stream: edge, window: w, incident: i2, alert: LabelQualityLow, severity: warning, opened_as: "||"}
            exp_annotations:
              summary: "edge: LabelQualityLow"
              cause: ""
              description: Incident i2 in stream edge, window w.
              status_page: http://a:9464/#incident-i2
              runbook_url: docs/runbooks.md#labelqualitylow
      - {alertname: LabelQualityDropped, eval_time: 4m}
      - alertname: LabelQualityDropped
        eval_time: 3m
        exp_alerts:
          - exp_labels: {stream: edge, window: w, incident: i3, alert: LabelQualityDropped, severity: warning, opened_as: "scattered"}
            exp_annotations:
              summary: "edge: LabelQualityDropped"
              cause: ""
              description: Incident i3 in stream edge, window w.
              status_page: http://a:9464/#incident-i3
              runbook_url: docs/runbooks.md#labelqualitydropped
      - {alertname: LabelsContradictHistory, eval_time: 5m}
      - alertname: LabelsContradictHistory
        eval_time: 4m
        exp_alerts:
          - exp_labels: {stream: edge, window: w, incident: i4, alert: LabelsContradictHistory, severity: warning, opened_as: "a|b|"}
            exp_annotations:
              summary: "edge: LabelsContradictHistory"
              cause: ""
              description: Incident i4 in stream edge, window w.
              status_page: http://a:9464/#incident-i4
              runbook_url: docs/runbooks.md#labelscontradicthistory
      - {alertname: LabelShareShifted, eval_time: 6m}
      - alertname: LabelShareShifted
        eval_time: 5m
        exp_alerts:
          - exp_labels: {stream: edge, window: w, incident: i5, alert: LabelShareShifted, severity: warning, opened_as: "|b|"}
            exp_annotations:
              summary: "edge: LabelShareShifted"
              cause: ""
              description: Incident i5 in stream edge, window w.
              status_page: http://a:9464/#incident-i5
              runbook_url: docs/runbooks.md#labelshareshifted

  - name: an incident stays one alert while its cause is refined and its pod is replaced
    interval: 1m
    input_series:
      - series: labelmon_http_info{job="j", instance="old:9464", scheme="https"}
        values: 1x4 stale
      - series: labelmon_alert{job="j", stream="edge", window="w", group="a\"b", instance="old:9464"}
        values: 1x4 stale
      - series: labelmon_incident_info{job="j", stream="edge", window="w", group="a\"b", instance="old:9464", incident="i", alert="LabelsContradictHistory", severity="critical", from="dos", to="scan"}
        values: 1 stale
      - series: labelmon_incident_info{job="j", stream="edge", window="w", group="a\"b", instance="old:9464", incident="i", alert="LabelsContradictHistory", severity="critical", from="scan", to="dos", cause="rule=7"}
        values: _ 1x3 stale
      - series: labelmon_incident_text_info{job="j", stream="edge", window="w", group="a\"b", instance="old:9464", incident="i", summary="At first."}
        values: 1 stale
      - series: labelmon_incident_text_info{job="j", stream="edge", window="w", group="a\"b", instance="old:9464", incident="i", summary="Later {{ <b> }}."}
        values: _ 1x3 stale
      - series: labelmon_incident_onset_timestamp_seconds{job="j", stream="edge", window="w", group="a\"b", instance="old:9464", incident="i"}
        values: 1800000000x4 stale
      - series: labelmon_alert{job="j", stream="edge", window="w", group="a\"b", instance="new:9464", status_page="https://labels.example/"}
        values: _x12 1 0 stale
      - series: labelmon_incident_info{job="j", stream="edge", window="w", group="a\"b", instance="new:9464", status_page="https://labels.example/", incident="i", alert="LabelsContradictHistory", severity="critical", from="scan", to="dos", cause="rule=8"}
        values: _x12 1 stale
      - series: labelmon_incident_text_info{job="j", stream="edge", window="w", group="a\"b", instance="new:9464", status_page="https://labels.example/", incident="i", summary="At last."}
        values: _x12 1 stale
    alert_rule_test:
      - alertname: LabelsContradictHistory
        eval_time: 3m
        exp_alerts: &refined
          - exp_labels: &identity
              {job: j, stream: edge, window: w, group: 'a"b', incident: i, alert: LabelsContradictHistory, severity: critical, opened_as: dos|scan|}
            exp_annotations:
              summary: "edge: Later {{ <b> }}."
              cause: rule=7
              description: >-
                Incident i in stream edge, window w, group a"b.
                Onset: 2027-01-15 08:00:00 UTC. Cause: rule=7.
              status_page: https://old:9464/#incident-i
              runbook_url: docs/runbooks.md#labelscontradicthistory
      - {alertname: LabelsContradictHistory, eval_time: 11m, exp_alerts: *refined}
      - alertname: LabelsContradictHistory
        eval_time: 12m
        exp_alerts:
          - exp_labels: *identity
            exp_annotations:
              summary: "edge: At last."
              cause: rule=8
              description: >-
                Incident i in stream edge, window w, group a"b.
                Onset: 2027-01-15 08:00:00 UTC. Cause: rule=8.
              status_page: https://labels.example/#incident-i
              runbook_url: docs/runbooks.md#labelscontradicthistory
      # The old samples do not bring it back when the new pod goes too.
      - {alertname: LabelsContradictHistory, eval_time: 14m}
    promql_expr_test:
      # One alert, at each of 13 evaluations.
      - expr: max by (incident) (count_over_time(ALERTS{incident="i"}[20m]))
        eval_time: 14m
        exp_samples: [{labels: '{incident="i"}', value: 13}]

  - name: overlapping incidents are alerts of their own, and a low score that one explains is none
    interval: 1m
    input_series:
      - series: labelmon_alert{stream="edge", window="w", alert="LabelsContradictHistory"}
        values: 1x5
      - series: labelmon_alert{stream="edge", window="w", alert="LabelQualityLow"}
        values: 1x5
      - series: labelmon_incident_info{stream="edge", window="w", incident="first", alert="LabelsContradictHistory", severity="critical"}
        values: 1x3 stale
      - series: labelmon_incident_info{stream="edge", window="w", incident="second", alert="LabelsContradictHistory", severity="critical"}
        values: _ _ 1x3
    promql_expr_test:
      - expr: count by (incident) (ALERTS{stream="edge"})
        eval_time: 3m
        exp_samples:
          - {labels: '{incident="first"}', value: 1}
          - {labels: '{incident="second"}', value: 1}
      - expr: count by (incident) (ALERTS{stream="edge"})
        eval_time: 4m
        exp_samples: [{labels: '{incident="second"}', value: 1}]

  - name: installations with the same stream name stay apart
    interval: 1m
    input_series:
      - series: labelmon_records_total{job="labelmon", namespace="live", instance="live:9464", stream="edge"}
        values: 500x30
      - series: labelmon_records_total{job="labelmon", namespace="test", instance="test:9464", stream="edge"}
        values: 0+900x30
      - series: labelmon_source_up{job="labelmon", namespace="live", instance="live:9464", stream="edge"}
        values: 1x30
      - series: labelmon_source_up{job="labelmon", namespace="test", instance="test:9464", stream="edge"}
        values: 1x30
      - series: labelmon_http_info{job="labelmon", namespace="live", instance="live:9464", scheme="https"}
        values: 1x30
      - series: labelmon_build_info{job="labelmon", namespace="live", instance="live:9464"}
        values: 1x30
      - series: labelmon_build_info{job="labelmon", namespace="gone", instance="gone:9464"}
        values: 1x4 stale
      - series: labelmon_alert{job="labelmon", namespace="test", instance="test:9464", stream="edge", window="w"}
        values: 0x30
      - series: labelmon_incident_info{job="labelmon", namespace="gone", instance="gone:9464", stream="edge", window="w", incident="i", alert="LabelsContradictHistory", severity="critical"}
        values: 1x4 stale
    promql_expr_test:
      - expr: count by (job, namespace) (ALERTS{incident="i"})
        eval_time: 8m
        exp_samples: [{labels: '{job="labelmon", namespace="gone"}', value: 1}]
      - expr: count by (job, namespace) (ALERTS{alertname="LabelmonDown", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{job="labelmon", namespace="gone"}', value: 1}]
    alert_rule_test:
      - alertname: LabelmonNoInput
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: labelmon, namespace: live, stream: edge, severity: warning}
            exp_annotations:
              summary: No records arrive on edge.
              description: labelmon has read nothing from edge for 15 minutes.
              status_page: https://live:9464/#edge
              runbook_url: docs/runbooks.md#labelmonnoinput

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
      - {series: 'labelmon_source_up{job="labelmon", stream="edge", instance="a"}', values: 1x4 stale}
      - {series: 'labelmon_build_info{job="labelmon", instance="a"}', values: 1x4 stale}
    alert_rule_test:
      - {alertname: LabelmonDown, eval_time: 14m}
      - alertname: LabelmonDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: labelmon, severity: critical}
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
