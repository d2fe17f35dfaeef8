# Kafka, Redis, two workers and a simulated news site. See docs/kafka.md.
#
#   docker compose up --build --detach
#   docker compose exec worker-1 cat token    # for the dashboard at http://127.0.0.1:8642/

x-pagecast: &pagecast
  build: .
  init: true
  restart: unless-stopped
  volumes: [home:/var/lib/pagecast]

x-worker: &worker
  <<: *pagecast
  command: [worker, --port, "8642"]
  environment:
    PAGECAST_KAFKA: kafka:19092
    PAGECAST_REDIS: redis://redis:6379
    PAGECAST_WEB__HOST: 0.0.0.0
    PAGECAST_WEB__TOKEN_FILE: token
  stop_grace_period: 40s
  depends_on:
    kafka: { condition: service_healthy }
    redis: { condition: service_healthy }
    token: { condition: service_completed_successfully }
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8642/readyz", timeout=4)
    interval: 10s
    start_period: 60s

services:
  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: [kafka:/var/lib/kafka/data]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: /opt/kafka/bin/kafka-broker-api-versions.sh --bootstrap-server kafka:19092
      interval: 10s
      start_period: 60s

  redis:
    image: redis:7.2
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction, --rdbcompression, "no"]
    ports: ["127.0.0.1:6379:6379"]
    volumes: [redis:/data]
    healthcheck:
      test: redis-cli ping | grep PONG
      interval: 5s

  # Each installation gets a token of its own.
  token:
    <<: *pagecast
    restart: "no"
    entrypoint: [sh, -c]
    command:
      - umask 077; test -s token || python -c 'import secrets; print(secrets.token_hex(24))' > token

  worker-1:
    <<: *worker
    ports: ["127.0.0.1:8642:8642"]

  worker-2:
    <<: *worker
    ports: ["127.0.0.1:8643:8642"]

  traffic:
    <<: *pagecast
    entrypoint: [sh, -c]
    command: [pagecast demo --lines | pagecast ship --follow -]
    environment:
      PAGECAST_KAFKA: kafka:19092
    depends_on:
      kafka: { condition: service_healthy }

volumes:
  home:
  kafka:
  redis:
