# pmacct's Kafka plugin with JSON, with or without kafka_multi_values. See docs/formats.md.
streams:
  - name: pmacct
    kafka:
      bootstrap_servers: [127.0.0.1:9092]
      topics: [pmacct.acct]
    label: label.verdict          # pmacct's `label` is an object of tags; `label` if it is plain text
    entity: ip_src
