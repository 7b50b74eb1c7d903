# Short windows, so that the generated faults show within minutes.
streams:
  - name: demo
    kafka:
      bootstrap_servers: ["kafka:19092"]
      topics: [flows]
    label: label
    windows:
      - {name: short, size: 2000, step: 1000}
