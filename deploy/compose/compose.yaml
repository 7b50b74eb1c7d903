# The whole stack on generated traffic. From the project's root:
#
#   docker compose -f deploy/compose/compose.yaml up --build
#
# The status page asks for a token, which this prints:
#
#   docker compose -f deploy/compose/compose.yaml exec labelmon cat /run/token/token
#
# Nothing else here asks for a password, so every port is on loopback only.
name: labelmon

x-labelmon: &labelmon
  build: ../..
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: STACK://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: STACK://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: STACK:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: STACK
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LOG_RETENTION_HOURS: 1
    ports: ["127.0.0.1:9092:9092"]
    volumes: [kafka:/var/lib/kafka/data]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 15s
      timeout: 15s
      start_period: 1m

  traffic:
    <<: *labelmon
    entrypoint: [python, /traffic.py, "kafka:19092", flows]
    volumes: [./traffic.py:/traffic.py:ro]
    init: true
    healthcheck: {disable: true}
    depends_on:
      kafka: {condition: service_healthy}

  # Without a token labelmon hides the values of causes. This draws one at the first start.
  token:
    <<: *labelmon
    entrypoint: [python, /draw_token.py, /run/token/token]
    user: root
    restart: "no"
    network_mode: none
    healthcheck: {disable: true}
    volumes:
      - ./draw_token.py:/draw_token.py:ro
      - token:/run/token

  labelmon:
    <<: *labelmon
    ports: ["127.0.0.1:9464:9464"]
    volumes:
      - ./labelmon.yaml:/etc/labelmon/config.yaml:ro
      - state:/var/lib/labelmon
      - token:/run/token:ro
    stop_grace_period: 20s
    depends_on:
      kafka: {condition: service_started}
      token: {condition: service_completed_successfully}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/rules.yml:/etc/prometheus/rules.yml:ro
      - prometheus:/prometheus
      - token:/run/token:ro
    depends_on:
      token: {condition: service_completed_successfully}

  alertmanager:
    image: prom/alertmanager:v0.28.1
    restart: unless-stopped
    ports: ["127.0.0.1:9093:9093"]
    volumes: [../alertmanager/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro]

  grafana:
    image: grafana/grafana:11.6.0
    restart: unless-stopped
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/fleet.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ../grafana/provisioning:/etc/grafana/provisioning:ro
      - ../grafana/dashboards:/etc/grafana/dashboards:ro

volumes:
  kafka:
  state:
  token:
  prometheus:
