# Zeek's connections, labelled by Suricata's alerts. See docs/labels.md.
streams:
  - name: zeek
    kafka:
      bootstrap_servers: [127.0.0.1:9092]
      topics: [zeek.conn]
    labels:
      topics: [suricata.eve]      # events other than alerts have no category, and are passed over
      key: [community_id]
      wait: 15m                   # Suricata alerts during a connection, and Zeek logs it at its end
      default: benign
    label: alert.category
    entity: id.orig_h
