# An example: put your pager's address into the receiver.
route:
  receiver: on-call
  # Everything about a stream is one notification, and one incident in a pager.
  group_by: [stream]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 12h

receivers:
  - name: on-call
    webhook_configs:
      - url: http://127.0.0.1:5001/
        send_resolved: true

inhibit_rules:
  # A dead source explains everything else about its stream.
  - source_matchers: [alertname = LabelmonSourceDown]
    target_matchers: [alertname != LabelmonSourceDown]
    equal: [stream]
  - source_matchers: [alertname = LabelmonNoInput]
    target_matchers: ['alertname =~ "Labelmon(NoRecentAssessment|OldData|NotJudgedForADay)"']
    equal: [stream]
  - source_matchers: [alertname = LabelmonLagGrowing]
    target_matchers: ['alertname =~ "Labelmon(OldData|SkippingAhead)"']
    equal: [stream]

  # One fault trips several label alerts in turn. The quicker ones mute the slower ones, but a
  # warning never mutes a critical alert.
  - source_matchers: [alertname = LabelsContradictHistory]
    target_matchers: ['alertname =~ "LabelQuality.*|LabelsUnrelatedToTraffic"']
    equal: [stream, group, severity]
  - source_matchers: [alertname = LabelQualityDropped]
    target_matchers: ['alertname =~ "LabelQualityLow|LabelsUnrelatedToTraffic"']
    equal: [stream, group, severity]
  - source_matchers: [alertname = LabelQualityLow]
    target_matchers: [alertname = LabelsUnrelatedToTraffic]
    equal: [stream, group, severity]
  - source_matchers: ['alertname =~ "Label(s|Quality).*"', severity = critical]
    target_matchers: ['alertname =~ "Label(s|Quality).*"', severity = warning]
    equal: [stream, group]
