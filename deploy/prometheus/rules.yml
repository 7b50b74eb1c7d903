# Prometheus rules for labelmon. They need Prometheus 2.42 or newer.
#
# No alert carries `instance` or `pod`, and each outlasts ten minutes without samples, so a
# restart under a new name neither resolves an alert nor raises one.
groups:
  - name: labelmon-labels
    rules:
      # 0 is quiet, 1 a warning and 2 critical.
      - record: window:labelmon_alert:level
        expr: |
          max by (stream, window, group, alert) (
            2 * labelmon_alert_info{severity="critical"} or labelmon_alert
          )
      - record: window:labelmon_alert:firing
        expr: last_over_time(window:labelmon_alert:level[10m]) == 1
        labels: {severity: warning}
      - record: window:labelmon_alert:firing
        expr: last_over_time(window:labelmon_alert:level[10m]) == 2
        labels: {severity: critical}

      # The daemon has already weighed the evidence, so these need no `for`. Class, onset and
      # size are annotations: as labels, each change of them would be a new alert.
      - alert: LabelsUnrelatedToTraffic
        expr: window:labelmon_alert:firing{alert="LabelsUnrelatedToTraffic"}
        labels: &severity
          severity: "{{ $labels.severity }}"
        annotations:
          summary: The labels of {{ $labels.stream }} fit the traffic no better than chance.
          description: &description >-
            {{- $alert := printf "stream=%q,window=%q,group=%q,alert=%q"
            $labels.stream $labels.window $labels.group $labels.alert }}
            {{- $latest := "%[1]s{%[2]s} or last_over_time(%[1]s{%[2]s}[10m])" -}}
            Stream {{ $labels.stream }}, window {{ $labels.window }}
            {{- with $labels.group }}, group {{ . }}{{ end }}.
            {{- with printf $latest "labelmon_alert_info" $alert | query }}
            {{- with first . | label "class" }} Class most affected: {{ . }}.{{ end }}{{ end }}
            {{- with printf $latest "labelmon_alert_onset_timestamp_seconds" $alert | query }}
            Onset: {{ (first . | value | toTime).Format "2006-01-02 15:04:05 UTC" }}.{{ end }}
            {{- with printf $latest "labelmon_alert_size_ratio" $alert | query }}
            Size: {{ first . | value | humanizePercentage }}.{{ end }}
          # Give the target a `status_page` label where people cannot reach the scraped address.
          status_page: &status_page >-
            {{- $source := printf "labelmon_source_up{stream=%q}" $labels.stream }}
            {{- with printf "%[1]s or last_over_time(%[1]s[10m])" $source | query }}
            {{- or (first . | label "status_page") (first . | label "instance" | printf "http://%s/")
            }}#{{ $labels.stream }}{{ end }}
          runbook_url: docs/runbooks.md#labelsunrelatedtotraffic
      - alert: LabelQualityLow
        expr: window:labelmon_alert:firing{alert="LabelQualityLow"}
        labels: *severity
        annotations:
          summary: The label quality of {{ $labels.stream }} stays under its floor.
          description: *description
          status_page: *status_page
          runbook_url: docs/runbooks.md#labelqualitylow
      - alert: LabelQualityDropped
        expr: window:labelmon_alert:firing{alert="LabelQualityDropped"}
        labels: *severity
        annotations:
          summary: More labels of {{ $labels.stream }} look wrong than before.
          description: *description
          status_page: *status_page
          runbook_url: docs/runbooks.md#labelqualitydropped
      - alert: LabelsContradictHistory
        expr: window:labelmon_alert:firing{alert="LabelsContradictHistory"}
        labels: *severity
        annotations:
          summary: Familiar traffic of {{ $labels.stream }} now carries other labels.
          description: *description
          status_page: *status_page
          runbook_url: docs/runbooks.md#labelscontradicthistory

  - name: labelmon-health
    rules:
      - record: stream:labelmon_input:rate5m
        expr: sum by (stream) (rate(labelmon_records_total[5m]))
        labels: {outcome: labelled}
      - record: stream:labelmon_input:rate5m
        expr: sum by (stream) (rate(labelmon_unlabelled_records_total[5m]))
        labels: {outcome: unlabelled}
      - record: stream:labelmon_input:rate5m
        expr: sum by (stream) (rate(labelmon_rejected_records_total[5m]))
        labels: {outcome: rejected}
      - record: stream:labelmon_input:rate5m
        expr: sum by (stream) (rate(labelmon_filtered_records_total[5m]))
        labels: {outcome: filtered}
      - record: stream:labelmon_input:share5m
        expr: |
          stream:labelmon_input:rate5m{outcome!="filtered"} / on (stream) group_left ()
          (sum by (stream) (stream:labelmon_input:rate5m{outcome!="filtered"}) > 0)
      - record: stream:labelmon_consumer_lag_records:sum
        expr: sum by (stream) (labelmon_consumer_lag_records)
      - record: window:labelmon_judged:max
        expr: max by (stream, window, group) (labelmon_judged)
      - record: window:labelmon_assessment_age_seconds:min
        expr: time() - max by (stream, window) (labelmon_last_assessment_timestamp_seconds)

      - alert: LabelmonDown
        expr: count(up{job=~".*labelmon.*"} == 0) or absent(labelmon_source_up)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: labelmon is down.
          description: Prometheus has not reached labelmon for ten minutes. Labels go unchecked.
          runbook_url: docs/runbooks.md#labelmondown
      - alert: LabelmonSourceDown
        expr: min by (stream) (labelmon_source_up) == 0
        for: 3m
        keep_firing_for: 10m
        labels: {severity: critical}
        annotations:
          summary: labelmon cannot read {{ $labels.stream }}.
          description: Kafka does not answer for {{ $labels.stream }}. The status page says why.
          status_page: *status_page
          runbook_url: docs/runbooks.md#labelmonsourcedown
      - alert: LabelmonNoInput
        expr: sum by (stream) (stream:labelmon_input:rate5m) == 0
        for: 10m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: No records arrive on {{ $labels.stream }}.
          description: labelmon has read nothing from {{ $labels.stream }} for 15 minutes.
          status_page: *status_page
          runbook_url: docs/runbooks.md#labelmonnoinput
      - alert: LabelmonNoRecentAssessment
        # A window is late only when three of its steps have passed, by time or by count.
        expr: |
          window:labelmon_assessment_age_seconds:min > 15 * 60
          unless window:labelmon_assessment_age_seconds:min
            < 3 * max by (stream, window) (labelmon_window_step_seconds)
          unless 3 * sum by (stream, window) (labelmon_window_step_records)
            > on (stream) group_left () sum by (stream) (increase(labelmon_records_total[15m]))
        for: 5m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream }} is not being assessed."
          description: >-
            Window {{ $labels.window }} of {{ $labels.stream }} was last assessed
            {{ $value | humanizeDuration }} ago.
          status_page: *status_page
          runbook_url: docs/runbooks.md#labelmonnorecentassessment
      - alert: LabelmonOldData
        expr: |
          min by (stream, window) (
            labelmon_last_assessment_timestamp_seconds - labelmon_window_end_timestamp_seconds
          ) > 15 * 60
          unless min by (stream, window) (
            labelmon_last_assessment_timestamp_seconds - labelmon_window_end_timestamp_seconds
          ) - on (stream) group_left max by (stream) (labelmon_join_wait_seconds) <= 15 * 60
        for: 15m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: The results for {{ $labels.stream }} describe old records.
          description: >-
            Window {{ $labels.window }} of {{ $labels.stream }} ended
            {{ $value | humanizeDuration }} before it was assessed.
          status_page: *status_page
          runbook_url: docs/runbooks.md#labelmonolddata
      - alert: LabelmonInputChanged
        expr: max by (stream, field) (labelmon_changed_field_info)
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: The records of {{ $labels.stream }} have changed.
          description: The unit or presence of {{ $labels.field }} changed. Check the exporter.
          status_page: *status_page
          runbook_url: docs/runbooks.md#labelmoninputchanged
      - alert: LabelmonNotJudgedForADay
        expr: |
          max_over_time(window:labelmon_judged:max[1d]) == 0
          and last_over_time(window:labelmon_judged:max[1h] offset 1d)
          and last_over_time(window:labelmon_judged:max[10m])
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream }} has had no score for a day."
          description: >-
            Window {{ $labels.window }} of {{ $labels.stream }}
            {{- with $labels.group }}, group {{ . }},{{ end }} has not been judged for a day.
            The status page says why.
          status_page: *status_page
          runbook_url: docs/runbooks.md#labelmonnotjudgedforaday
      - alert: LabelmonManyRejected
        expr: max by (stream) (stream:labelmon_input:share5m{outcome="rejected"}) > 0.05
        for: 10m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: Many records of {{ $labels.stream }} cannot be used.
          description: "{{ $value | humanizePercentage }} of the records are rejected."
          status_page: *status_page
          runbook_url: docs/runbooks.md#labelmonmanyrejected
      - alert: LabelmonManyUnlabelled
        expr: max by (stream) (stream:labelmon_input:share5m{outcome="unlabelled"}) > 0.2
        for: 10m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: Many records of {{ $labels.stream }} have no label.
          description: "{{ $value | humanizePercentage }} of the records are unlabelled."
          status_page: *status_page
          runbook_url: docs/runbooks.md#labelmonmanyunlabelled
      - alert: LabelmonLagGrowing
        # The lag is above a minute of input. A restart raises it for less than `for`.
        expr: |
          stream:labelmon_consumer_lag_records:sum
            > last_over_time(stream:labelmon_consumer_lag_records:sum[10m] offset 5m)
          unless stream:labelmon_consumer_lag_records:sum
            <= 60 * sum by (stream) (stream:labelmon_input:rate5m)
        for: 15m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: labelmon is falling behind on {{ $labels.stream }}.
          description: The lag has grown for 15 minutes, to {{ $value | humanize }} records.
          status_page: *status_page
          runbook_url: docs/runbooks.md#labelmonlaggrowing
      - alert: LabelmonSkippingAhead
        expr: sum by (stream) (increase(labelmon_skipped_ahead_records_total[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: labelmon passes over records of {{ $labels.stream }}.
          description: The lag passed its limit, so some records were never checked.
          status_page: *status_page
          runbook_url: docs/runbooks.md#labelmonskippingahead
      - alert: LabelmonStateNotSaved
        expr: max by (job) (labelmon_state_save_failed) == 1
        for: 5m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: labelmon cannot save its state.
          description: A restart would lose what labelmon has learned since. Check its disk.
          runbook_url: docs/runbooks.md#labelmonstatenotsaved
      - alert: LabelmonReloadFailed
        expr: max by (job) (labelmon_reload_failed) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: labelmon refused its new configuration.
          description: It runs on the old one, and its next start would fail. The log says why.
          runbook_url: docs/runbooks.md#labelmonreloadfailed
