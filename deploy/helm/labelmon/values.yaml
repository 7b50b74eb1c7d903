image:
  # Build the Dockerfile, and push it where the cluster can pull it.
  repository: labelmon
  # Empty: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Replicas share each topic's partitions, and each judges its own.
replicas: 1

# labelmon's configuration file. The chart sets `listen` and `state_dir`.
config:
  streams:
    - name: edge
      kafka:
        bootstrap_servers: ["kafka:9092"]
        topics: [flows]
      label: label

# Files in /run/secrets/labelmon, for settings such as sasl_password_file and ssl_cafile.
secrets:
  # The name of a Secret that you manage...
  existing: ""
  # ...or file names and contents, from which the chart makes one.
  files: {}

# Further environment variables, as in a container's `env`.
env: []

persistence:
  size: 2Gi
  # Empty: the cluster's default.
  storageClass: ""

# The number of workers follows from the CPU limit.
resources:
  requests: {cpu: "1", memory: 1Gi}
  limits: {cpu: "2", memory: 2Gi}

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}

# The next two need the Prometheus Operator.
serviceMonitor:
  enabled: false
  labels: {}
  # Where people reach the status page. Alerts link to it. Empty: the pod's address.
  statusPage: ""
  # Settings of the endpoint, such as `authorization` and `tlsConfig`.
  endpoint:
    interval: 30s

prometheusRule:
  enabled: false
  labels: {}
  # Where people reach docs/runbooks.md.
  runbooks: docs/runbooks.md

# A ConfigMap for Grafana's dashboard sidecar.
dashboards:
  enabled: false
  labels:
    grafana_dashboard: "1"
