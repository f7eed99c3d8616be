# A whole cluster on one machine, following the live feed. See docs/deployment.md.
name: newsvec

x-worker: &worker
  build: .
  environment: &environment
    NEWSVEC_KAFKA: kafka:19092
    NEWSVEC_REDIS: redis://redis:6379
    # These pass through from your shell, if they are set there.
    NEWSVEC_FEED:
    NEWSVEC_SINCE:
    NEWSVEC_TRANSLATION:
  depends_on: [kafka, redis] # workers wait until both answer
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import urllib.request as web; web.urlopen("http://127.0.0.1:8000/healthz")
    start_period: 60s

services:
  ingest:
    <<: *worker
    command: [worker, ingest]

  parser:
    <<: *worker
    command: [worker, parser]

  learner:
    <<: *worker
    command: [worker, learner]

  embedder:
    <<: *worker
    command: [worker, embedder]
    deploy:
      replicas: 2

  shard:
    <<: *worker
    command: [worker, shard]
    deploy:
      replicas: 2

  matcher:
    <<: *worker
    command: [worker, matcher, --sharded]
    tmpfs: []
    volumes: [/tmp] # on disk, for its file of the window's vectors

  dashboard:
    <<: *worker
    command: [worker, dashboard]
    environment:
      <<: *environment
      NEWSVEC_TOKEN: ${NEWSVEC_TOKEN:?set it to a secret, which the dashboard will ask for}
      NEWSVEC_ARCHIVE: /data
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["archive:/data"]

  kafka:
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      # Workers use PLAINTEXT; subscribers on this machine use HOST.
      KAFKA_LISTENERS: PLAINTEXT://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    restart: unless-stopped

  redis:
    image: redis:8
    # At maxmemory workers wait. The room above it is for rewriting the append-only file.
    command:
      [redis-server, --appendonly, "yes", --save, "",
       --maxmemory, 4gb, --maxmemory-policy, noeviction]
    mem_limit: 6g
    volumes: ["redis:/data"]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    command: [--config.file=/etc/newsvec/prometheus.yaml, --storage.tsdb.path=/prometheus]
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./monitoring:/etc/newsvec:ro", "prometheus:/prometheus"]
    restart: unless-stopped

volumes:
  archive:
  kafka:
  redis:
  prometheus:
