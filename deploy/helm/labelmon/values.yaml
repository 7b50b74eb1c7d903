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

# The token for the status page, the API and the metrics. Without a token, anyone in the cluster can
# read them, so labelmon hides the values of causes: an alert names `rule_id`, but not which rule.
token:
  # null: there is a token if the chart also sets up the scrape (serviceMonitor.enabled), or if
  # `existing` is set. With true and a scrape of your own, give that scrape the token.
  enabled: null
  # The name of a Secret with the key `token`. Empty: the chart makes one, and keeps it over
  # upgrades. Set this with Argo CD or `helm template`, which would get a new token each time.
  existing: ""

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
  # Settings of the endpoint, such as `tlsConfig`.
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
