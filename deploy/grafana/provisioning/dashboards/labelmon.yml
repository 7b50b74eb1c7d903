apiVersion: 1
providers:
  - name: labelmon
    type: file
    options:
      path: /etc/grafana/dashboards
