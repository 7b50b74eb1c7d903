http:
  bearer_token_file: /run/token/token

streams:
  - name: demo
    kafka:
      bootstrap_servers: ["kafka:19092"]
      topics: [flows]
    label: label
    # Short, so that the generated faults show within minutes.
    windows:
      - {name: short, size: 2000, step: 1000}
