global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [/etc/prometheus/rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: labelmon
    authorization:
      credentials_file: /run/token/token
    static_configs:
      - targets: ["labelmon:9464"]
        labels:
          # Where an alert's link leads.
          status_page: http://127.0.0.1:9464/
