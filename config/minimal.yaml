# The least that `labelmon run` needs. full.yaml shows every setting.
streams:
  - name: edge
    kafka:
      bootstrap_servers: [127.0.0.1:9092]
      topics: [flows]
    label: label
