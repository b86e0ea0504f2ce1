# The demo as separate services: docker compose up --build
# The reef page is at http://127.0.0.1:8080.
# For mainnet, give the project another name and password, make ingest's command [ingest], and add each
# service's secrets from docs/configuration.md.
name: rimba-demo

x-environment: &environment
  RIMBA_LISTEN: 0.0.0.0:50051
  RIMBA_HTTP_LISTEN: 0.0.0.0:8080
  RIMBA_REDIS_URL: redis://redis:6379
  # Public, and it guards only simulated data.
  RIMBA_REDIS_PASSWORD: &password rimba-demo-password
  RIMBA_ACCESS_ANONYMOUS: "true"

x-service: &service
  # Ingest's entry builds it. Three builds of one tag would collide.
  image: rimba:0.3.0
  pull_policy: never
  environment: *environment
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 12s
  depends_on:
    redis: {condition: service_healthy}

services:
  ingest:
    <<: *service
    build: .
    pull_policy: build
    command: [ingest, --demo, --speed, "30"]

  naturalist:
    <<: *service
    command: [naturalist]
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:8081:8080"]

  scorer:
    <<: *service
    command: [scorer]
    ports: ["127.0.0.1:50052:50051", "127.0.0.1:8080:8080"]

  redis:
    image: redis:7.2-bookworm
    command: [
      redis-server,
      --bind, 0.0.0.0,
      --port, "6379",
      --requirepass, *password,
      --appendonly, "yes",
      --appendfsync, always,
      --save, "",
      --maxmemory, 2gb,
      --maxmemory-policy, noeviction,
    ]
    environment:
      REDISCLI_AUTH: *password
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 2s
      start_period: 2m
    restart: unless-stopped
    volumes: ["redis:/data"]

volumes:
  redis:
