# Every setting, at its default. `null` means unset, and "e.g." shows a value that you might give.
# Durations have a unit: 500ms, 30s, 10m, 1h, 7d.

listen: 127.0.0.1:9464     # metrics, status page and API
http:
  tls_certfile: null       # with a certificate chain (PEM), the port speaks HTTPS
  tls_keyfile: null        # its key, unless that is in the same file
  bearer_token: null       # required of every request but the two probes
  bearer_token_file: null  # or a file that holds it

state_dir: state           # what a restart keeps; each instance needs its own
save_every: 10s            # how often it is saved; after a crash the rest is read again
history: 7d                # how long past assessments are kept
workers: null              # processes for the battery; unset: sized from the CPU limit
dask_scheduler: null       # e.g. tcp://scheduler:8786, to run the battery on that cluster
deadline: 10m              # a learner that is not done by then has failed
expire_after: null         # withdraw a result this long after its window's end; unset: by the step

battery:
  pool: default            # default, paper or crowd
  learners: []             # e.g. [knn, rf]; empty: the whole pool, and all of `extra`
  extra: []                # further scikit-learn or River classifiers, e.g.
  # - name: extra_trees
  #   path: sklearn.ensemble.ExtraTreesClassifier
  #   params: {n_estimators: 20}
  #   refit: false         # River only. true: trained afresh per labelling, and counts in the pool
  metric: kappa            # or f1, macro_f1, mcc, balanced_accuracy, recall, accuracy
  positive: null           # the positive class of f1 and recall; unset: the one that is not benign
  levels: [1, 0.5, 0.25, 0.1, 0.05, 0.01]  # shares of the labels to shuffle; 1 always runs
  resamples: 100           # per level; no p-value can be under 1 / (resamples + 1)
  folds: 2
  alpha: 0.05              # a p-value at or under this is significant
  gml_sharpness: 50        # GML weighs a learner by exp(this * its held-out accuracy)
  sample: 5000             # the most records that the battery takes from a window
  min_records: 100         # a window with fewer is not judged
  min_class_records: 10    # a class with fewer is set aside
  seed: 0

alerts:
  score_floor: 0.5         # LabelQualityLow fires when the score's upper bound stays under this
  min_rise: 0.02           # the rise in wrong labels that the two drift alerts catch in a few steps
  false_alarm_steps: 10000  # a test raises at most about one false alarm in so many steps

streams:
  - name: edge             # required: the `stream` label of the metrics

    kafka:
      bootstrap_servers: [127.0.0.1:9092]  # required
      topics: [flows]                      # required
      group_id: null                # instances in one group share partitions; unset: labelmon-<name>
      security_protocol: PLAINTEXT  # or SSL, SASL_PLAINTEXT, SASL_SSL
      sasl_mechanism: null          # PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER, AWS_MSK_IAM or GSSAPI
      sasl_username: null           # with OAUTHBEARER, the client id
      sasl_password: null           # with OAUTHBEARER, the client secret
      sasl_password_file: null      # read again for each new connection
      sasl_oauth_url: null          # the endpoint that gives tokens
      sasl_oauth_parameters: {}     # sent to the endpoint, e.g. {scope: kafka}
      sasl_oauth_cafile: null       # who may sign the endpoint's certificate; unset: the system's list
      sasl_oauth_token_file: null   # instead of an endpoint: a file that always holds a valid token
      sasl_oauth_extensions: {}     # sent to the broker, e.g. {logicalCluster: lkc-123}
      sasl_kerberos_service_name: null  # the brokers' principal is SERVICE/HOST; unset: kafka
      sasl_kerberos_domain_name: null   # that HOST; unset: each broker's own name
      ssl_cafile: null              # who may sign a broker's certificate; unset: the system's list
      ssl_check_hostname: true
      ssl_certfile: null            # the client's certificate, for mutual TLS
      ssl_keyfile: null
      ssl_password: null            # of that key
      ssl_password_file: null
      options: {}                   # further kafka-python options, e.g. {client_rack: west}
      max_lag: 1000000              # a lag of more records is skipped, and counted,
      lag_patience: 5m              # unless it shrinks within this time

    format:                  # how the messages are encoded: see docs/formats.md
      type: json             # or protobuf, avro
      schema: null           # a .proto file, a descriptor set or an .avsc file; not needed with a registry
      import_paths: []       # folders with the imports of a .proto file
      message: null          # e.g. flowpb.FlowMessage; unset: the only outermost message type
      length_prefixed: false # whether each protobuf record follows its length
      records_at: null       # the path to a list of records, or to JSON held in a text field
      registry: null         # a schema registry: its URL, or e.g.
      # url: https://registry:8081
      # username: labelmon
      # password: ...        # or password_file: ...
      # bearer_token: ...    # or bearer_token_file: ...; instead of a user
      # ssl_cafile: ca.pem   # and for mutual TLS, ssl_certfile: ... and ssl_keyfile: ...

    labels: null           # labels that arrive on other topics, e.g.
    # topics: [verdicts]
    # key: [uid]           # the fields that a flow and its label record have in common
    # label_key: []        # the same fields as the label records name them; unset: as in key
    # wait: 15m            # how long before or after its flow a label may arrive
    # default: null        # e.g. benign, for a flow that got no label; unset: unlabelled
    # format: {type: json} # as `format` above, for these topics
    # memory_mb: 256       # past this, only a sample of the keys is joined

    label:                 # `label: verdict` is short for `label: {field: verdict}`
      field: null          # a name or dotted path; unset: the field named label, in any case
      pattern: null        # finds the class in the label's text, e.g. "flow=(?:From-)?([A-Za-z]+)"
      aliases: {}          # other names of a class, e.g. {normal: benign}
      unlabelled: []       # labels that mean "no label", e.g. [unknown]
    count_only: []         # classes that flows cannot explain, e.g. [bad_reputation]
    reference: []          # files whose labels you trust, e.g. [golden.parquet]

    features:
      use: []              # exactly these fields; empty: chosen automatically
      ignore: []           # never features, e.g. [vlan, "geo.*"]
    entity: null           # whose labels are decided together; null: the source address; or none
    suspect_fields: []     # values to show beside each suspect, e.g. [src_ip, dst_ip]

    keep: {}               # read only such records, e.g. {event_type: flow}
    id:
      fields: []           # a record with an id that was seen before is skipped, e.g. [uid]
      remember: 200000     # how many ids, at least

    time:
      field: null          # the event time; unset: the Kafka timestamp
      format: null         # for times that read in two ways, e.g. "%d/%m/%Y %H:%M"
      lateness: 1m         # how long a pane waits for event times that are out of order

    slots: null            # judge time slots instead of records, e.g.
    #  length: 1s
    #  background: [benign]  # classes that name a slot only when no other is in it
    #  target: null          # label each slot only by whether this class is in it

    windows:               # both counts or both durations, and size a multiple of step
      - {name: default, size: 10m, step: 1m}
      # - {name: counted, size: 20000, step: 5000}

    group_by: null         # windows and alerts for each value of this field, e.g. sensor
    max_groups: 32         # records of further values are rejected, and counted
