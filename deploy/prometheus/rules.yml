# Prometheus rules for labelmon. They need Prometheus 2.42 or newer.
#
# Every alert keeps `job` and `namespace`, which tell installations apart. None carries `instance`
# or `pod`, and each outlasts ten minutes without samples, so a restart under a new name neither
# resolves an alert nor raises one.
#
# Links lead to the scraped address. Where people cannot reach that, give the target a label
# `status_page` with the right URL.
groups:
  - name: labelmon-labels
    rules:
      # 1 while an incident alerts, 0 once its window is reported without it, and absent while
      # the daemon is away. A notice has no `alert`, and never gets here.
      - record: incident:labelmon_incident:open
        expr: |
          max by (job, namespace, stream, window, group, incident, alert, severity) (
            labelmon_incident_info{alert!=""}
            or 0 * last_over_time(labelmon_incident_info{alert!=""}[10m])
              and on (job, namespace, stream, window, group) labelmon_alert
          )
      # A change of any label would be a new alert, so the rule reads its own last result, and
      # `opened_as` keeps the classes and the cause that the incident had at first. Alertmanager
      # groups by that label, so a fault that several windows or groups see is one notification.
      - record: incident:labelmon_incident:firing
        expr: |
          (
            last_over_time(incident:labelmon_incident:firing[10m])
            or ignoring (opened_as) topk without (opened_as) (1,
              max by (job, namespace, stream, window, group, incident, alert, severity, opened_as) (
                label_join(labelmon_incident_info, "opened_as", "|", "from", "to", "cause")
              )
            )
          )
          and ignoring (opened_as) last_over_time(incident:labelmon_incident:open[10m]) == 1

      # Each incident is one alert. The daemon has weighed the evidence, so there is no `for`.
      # The annotations look up what is known now, or what was known before a restart.
      - alert: LabelsContradictHistory
        expr: incident:labelmon_incident:firing{alert="LabelsContradictHistory"}
        labels: &severity
          severity: "{{ $labels.severity }}"
        annotations:
          summary: &summary >-
            {{- $own := printf "{job=%q,namespace=%q,incident=%q}" $labels.job $labels.namespace $labels.incident }}
            {{- $latest := "%[1]s%[2]s or on () last_over_time(%[1]s%[2]s[10m])" }}
            {{- $labels.stream }}:
            {{ with printf $latest "labelmon_incident_text_info" $own | query }}
            {{- first . | label "summary" }}{{ else }}{{ $labels.alert }}{{ end }}
          cause: &cause >-
            {{- $own := printf "{job=%q,namespace=%q,incident=%q}" $labels.job $labels.namespace $labels.incident }}
            {{- $latest := "%[1]s%[2]s or on () last_over_time(%[1]s%[2]s[10m])" }}
            {{- with printf $latest "labelmon_incident_info" $own | query }}
            {{- first . | label "cause" }}{{ end }}
          description: &description >-
            {{- $own := printf "{job=%q,namespace=%q,incident=%q}" $labels.job $labels.namespace $labels.incident }}
            {{- $latest := "%[1]s%[2]s or on () last_over_time(%[1]s%[2]s[10m])" -}}
            Incident {{ $labels.incident }} in stream {{ $labels.stream }}, window {{ $labels.window }}
            {{- with $labels.group }}, group {{ . }}{{ end }}.
            {{- with printf $latest "labelmon_incident_onset_timestamp_seconds" $own | query }}
            Onset: {{ (first . | value | toTime).Format "2006-01-02 15:04:05 UTC" }}.{{ end }}
            {{- with printf $latest "labelmon_incident_info" $own | query }}
            {{- with first . | label "cause" }} Cause: {{ . }}.{{ end }}{{ end }}
          # It leads to the instance that has the incident.
          status_page: &incident_page >-
            {{- $own := printf "job=%q,namespace=%q" $labels.job $labels.namespace }}
            {{- $incident := printf "labelmon_incident_info{%s,incident=%q}" $own $labels.incident }}
            {{- with printf "%[1]s or on () last_over_time(%[1]s[10m])" $incident | query }}
            {{- $at := first . | label "instance" }}
            {{- $tls := printf "last_over_time(labelmon_http_info{%s,instance=%q,scheme='https'}[10m])" $own $at }}
            {{- with first . | label "status_page" }}{{ . }}
            {{- else }}http{{ if query $tls }}s{{ end }}://{{ $at }}/{{ end }}#incident-{{ $labels.incident }}{{ end }}
          runbook_url: docs/runbooks.md#labelscontradicthistory
      - alert: LabelQualityDropped
        expr: incident:labelmon_incident:firing{alert="LabelQualityDropped"}
        labels:
          severity: "{{ $labels.severity }}"
          # Which pair of classes leads among scattered errors is a matter of chance.
          opened_as: scattered
        annotations:
          summary: *summary
          cause: *cause
          description: *description
          status_page: *incident_page
          runbook_url: docs/runbooks.md#labelqualitydropped
      - alert: LabelQualityLow
        expr: incident:labelmon_incident:firing{alert="LabelQualityLow"}
        labels: *severity
        annotations:
          summary: *summary
          cause: *cause
          description: *description
          status_page: *incident_page
          runbook_url: docs/runbooks.md#labelqualitylow
      - alert: LabelsUnrelatedToTraffic
        expr: incident:labelmon_incident:firing{alert="LabelsUnrelatedToTraffic"}
        labels: *severity
        annotations:
          summary: *summary
          cause: *cause
          description: *description
          status_page: *incident_page
          runbook_url: docs/runbooks.md#labelsunrelatedtotraffic
      - alert: LabelShareShifted
        expr: incident:labelmon_incident:firing{alert="LabelShareShifted"}
        labels: *severity
        annotations:
          summary: *summary
          cause: *cause
          description: *description
          status_page: *incident_page
          runbook_url: docs/runbooks.md#labelshareshifted

  - name: labelmon-health
    rules:
      - record: stream:labelmon_input:rate5m
        expr: sum by (job, namespace, stream) (rate(labelmon_records_total[5m]))
        labels: {outcome: labelled}
      - record: stream:labelmon_input:rate5m
        expr: sum by (job, namespace, stream) (rate(labelmon_unlabelled_records_total[5m]))
        labels: {outcome: unlabelled}
      - record: stream:labelmon_input:rate5m
        expr: sum by (job, namespace, stream) (rate(labelmon_rejected_records_total[5m]))
        labels: {outcome: rejected}
      - record: stream:labelmon_input:rate5m
        expr: sum by (job, namespace, stream) (rate(labelmon_filtered_records_total[5m]))
        labels: {outcome: filtered}
      - record: stream:labelmon_input:share5m
        expr: |
          stream:labelmon_input:rate5m{outcome!="filtered"} / on (job, namespace, stream) group_left ()
          (sum by (job, namespace, stream) (stream:labelmon_input:rate5m{outcome!="filtered"}) > 0)
      - record: stream:labelmon_consumer_lag_records:sum
        expr: sum by (job, namespace, stream) (labelmon_consumer_lag_records)
      - record: window:labelmon_judged:max
        expr: max by (job, namespace, stream, window, group) (labelmon_judged)
      - record: window:labelmon_assessment_age_seconds:min
        expr: time() - max by (job, namespace, stream, window) (labelmon_last_assessment_timestamp_seconds)

      - alert: LabelmonDown
        # A scrape fails, or an installation's targets are gone, or there is none at all.
        expr: |
          count by (job, namespace) (up{job=~".*labelmon.*"} == 0)
          or count by (job, namespace) (last_over_time(labelmon_build_info[1d]))
            unless on (job, namespace) labelmon_build_info
          or on () absent(labelmon_source_up)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: labelmon is down.
          description: Prometheus has not reached labelmon for ten minutes. Labels go unchecked.
          runbook_url: docs/runbooks.md#labelmondown
      - alert: LabelmonSourceDown
        expr: min by (job, namespace, stream) (labelmon_source_up) == 0
        for: 3m
        keep_firing_for: 10m
        labels: {severity: critical}
        annotations:
          summary: labelmon cannot read {{ $labels.stream }}.
          description: Kafka does not answer for {{ $labels.stream }}. The status page says why.
          status_page: &status_page >-
            {{- $own := printf "job=%q,namespace=%q" $labels.job $labels.namespace }}
            {{- $stream := printf "labelmon_source_up{%s,stream=%q}" $own $labels.stream }}
            {{- with printf "%[1]s or on () last_over_time(%[1]s[10m])" $stream | query }}
            {{- $at := first . | label "instance" }}
            {{- $tls := printf "last_over_time(labelmon_http_info{%s,instance=%q,scheme='https'}[10m])" $own $at }}
            {{- with first . | label "status_page" }}{{ . }}
            {{- else }}http{{ if query $tls }}s{{ end }}://{{ $at }}/{{ end }}#{{ $labels.stream }}{{ end }}
          runbook_url: docs/runbooks.md#labelmonsourcedown
      - alert: LabelmonNoInput
        expr: sum by (job, namespace, stream) (stream:labelmon_input:rate5m) == 0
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
            < 3 * max by (job, namespace, stream, window) (labelmon_window_step_seconds)
          unless 3 * sum by (job, namespace, stream, window) (labelmon_window_step_records)
            > on (job, namespace, stream) group_left () sum by (job, namespace, stream) (increase(labelmon_records_total[15m]))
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
          min by (job, namespace, stream, window) (
            labelmon_last_assessment_timestamp_seconds - labelmon_window_end_timestamp_seconds
          ) > 15 * 60
          unless min by (job, namespace, stream, window) (
            labelmon_last_assessment_timestamp_seconds - labelmon_window_end_timestamp_seconds
          ) - on (job, namespace, stream) group_left ()
            max by (job, namespace, stream) (labelmon_join_wait_seconds) <= 15 * 60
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
        expr: max by (job, namespace, stream, field) (labelmon_changed_field_info)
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
        expr: max by (job, namespace, stream) (stream:labelmon_input:share5m{outcome="rejected"}) > 0.05
        for: 10m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: Many records of {{ $labels.stream }} cannot be used.
          description: "{{ $value | humanizePercentage }} of the records are rejected."
          status_page: *status_page
          runbook_url: docs/runbooks.md#labelmonmanyrejected
      - alert: LabelmonManyUnlabelled
        expr: max by (job, namespace, stream) (stream:labelmon_input:share5m{outcome="unlabelled"}) > 0.2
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
            <= 60 * sum by (job, namespace, stream) (stream:labelmon_input:rate5m)
        for: 15m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: labelmon is falling behind on {{ $labels.stream }}.
          description: The lag has grown for 15 minutes, to {{ $value | humanize }} records.
          status_page: *status_page
          runbook_url: docs/runbooks.md#labelmonlaggrowing
      - alert: LabelmonSkippingAhead
        expr: sum by (job, namespace, stream) (increase(labelmon_skipped_ahead_records_total[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: labelmon passes over records of {{ $labels.stream }}.
          description: The lag passed its limit, so some records were never checked.
          status_page: *status_page
          runbook_url: docs/runbooks.md#labelmonskippingahead
      - alert: LabelmonStateNotSaved
        expr: max by (job, namespace) (labelmon_state_save_failed) == 1
        for: 5m
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: labelmon cannot save its state.
          description: A restart would lose what labelmon has learned since. Check its disk.
          runbook_url: docs/runbooks.md#labelmonstatenotsaved
      - alert: LabelmonReloadFailed
        expr: max by (job, namespace) (labelmon_reload_failed) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: labelmon refused its new configuration.
          description: It runs on the old one, and its next start would fail. The log says why.
          runbook_url: docs/runbooks.md#labelmonreloadfailed
