# An example: put your pager's address into the receiver.
route:
  receiver: on-call
  # All that is wrong with a stream's input, or with labelmon itself, is one notification.
  group_by: [job, namespace, stream]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 12h
  routes:
    # Each fault in the labels is a notification of its own. When several windows or groups see
    # one fault, their incidents open with the same classes and cause, and are sent together.
    # To be notified of every incident apart, add `incident`.
    - matchers: ['incident != ""']
      group_by: [job, namespace, stream, alertname, opened_as]

receivers:
  - name: on-call
    webhook_configs:
      - url: http://127.0.0.1:5001/
        send_resolved: true

inhibit_rules:
  # A dead source explains the stream's other troubles. It does not explain wrong labels.
  - source_matchers: [alertname = LabelmonSourceDown]
    target_matchers: ['alertname =~ "Labelmon.*"', alertname != LabelmonSourceDown]
    equal: [job, namespace, stream]
  - source_matchers: [alertname = LabelmonNoInput]
    target_matchers: ['alertname =~ "Labelmon(NoRecentAssessment|OldData|NotJudgedForADay)"']
    equal: [job, namespace, stream]
  - source_matchers: [alertname = LabelmonLagGrowing]
    target_matchers: ['alertname =~ "Labelmon(OldData|SkippingAhead)"']
    equal: [job, namespace, stream]
