# A whole deployment on one machine. docs/reference/hosting.md says what .env and tls/ must hold.
name: tickroom

x-keys: &keys
  TICKROOM_REDIS_URL: redis://:${REDIS_PASSWORD:?}@redis:6379/0
  TICKROOM_SECRET: ${TICKROOM_SECRET:?}

x-tickroom: &tickroom
  image: tickroom:0.2.0
  pull_policy: never
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ulimits:
    nofile: 65536
  logging:
    driver: local
  environment: *keys
  depends_on:
    redis:
      condition: service_healthy

services:
  proxy:
    image: nginx:1.28-alpine
    restart: unless-stopped
    ports: ["443:443"]
    volumes:
      - ./nginx.conf:/etc/nginx/nginx.conf:ro
      - ./tls:/etc/tickroom/tls:ro
    ulimits:
      nofile: 65536
    logging:
      driver: local
    networks: [edge]
    depends_on:
      gateway:
        condition: service_started
        restart: true # nginx looks the gateways up once

  gateway:
    <<: *tickroom
    build:
      context: ../..
      dockerfile: infra/deploy/Dockerfile
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *keys
      TICKROOM_OPERATOR_TOKEN: ${TICKROOM_OPERATOR_TOKEN:?}
      TICKROOM_PUBLIC_URL: ${TICKROOM_PUBLIC_URL:?}
      TICKROOM_TRUSTED_PROXIES: 172.29.80.0/24
    networks: [edge, private]
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/readyz', timeout=4)"]
      interval: 10s
      start_period: 60s

  head:
    <<: *tickroom
    command: [node, --head, --port, "6380", --host, auto, --name, head, --rooms, "0", --data, /tmp/ray]
    volumes: ["head:/tmp"]
    shm_size: 256m
    networks: [private]

  # A warden finds its node among the local processes and uses its sockets, so it shares the head's, with its network.
  warden:
    <<: *tickroom
    command: [warden, --ray, "head:6380"]
    init: false
    network_mode: service:head
    pid: service:head
    volumes: ["head:/tmp"]

  node:
    <<: *tickroom
    command: [node, --ray, "head:6380", --host, auto, --rooms, "16", --data, /tmp/ray]
    shm_size: 256m
    mem_limit: 3g
    networks: [private]
    stop_grace_period: 2m # for its rooms to move, or to be saved
    deploy:
      replicas: 2
    depends_on: # so that nodes stop first, while a warden can still move their rooms
      warden:
        condition: service_started

  redis:
    image: redis:8.2
    restart: unless-stopped
    command: [redis-server, /etc/redis.conf]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    configs:
      - source: redis
        target: /etc/redis.conf
    volumes: ["redis:/data"]
    logging:
      driver: local
    networks: [private]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 2s
      start_period: 5m # a large file takes a while to load

configs:
  redis:
    content: |
      requirepass ${REDIS_PASSWORD:?}
      appendonly yes
      appendfsync everysec
      maxmemory-policy noeviction

networks:
  edge: # also the gateways' way out, to a studio's backend
    ipam:
      config:
        - subnet: 172.29.80.0/24
  private:
    internal: true

volumes:
  head:
  redis:
