# Nursedesk on PostgreSQL and Redis, behind Caddy for TLS. See docs/operating.md.
name: nursedesk

x-nursedesk: &nursedesk
  build:
    context: ..
    dockerfile: deploy/Dockerfile
    args:
      EXTRAS: ${EXTRAS:-}
  restart: unless-stopped
  stop_grace_period: 30s
  env_file: .env
  volumes: ["data:/var/lib/nursedesk"] # Backups, what a restore replaces, and the encoder.
  environment:
    DATABASE_URL: postgres://nursedesk:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres/nursedesk
    REDIS_URL: redis://redis:6379/0
    NURSEDESK_PUBLIC_URL: ${NURSEDESK_PUBLIC_URL:?set it in deploy/.env}
    NURSEDESK_SECRET_KEY: ${NURSEDESK_SECRET_KEY:?set it in deploy/.env}
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_started

services:
  migrate:
    <<: *nursedesk
    command: nursedesk migrate
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  web:
    <<: *nursedesk
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/healthz")

  learning:
    <<: *nursedesk
    command: nursedesk worker learning --beat

  outside:
    <<: *nursedesk
    command: nursedesk worker outside

  proxy:
    image: caddy:2
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    environment:
      NURSEDESK_PUBLIC_URL: ${NURSEDESK_PUBLIC_URL}
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: nursedesk
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username nursedesk
      interval: 3s
      retries: 20
    volumes:
      - database:/var/lib/postgresql/data

  redis:
    image: redis:7
    restart: unless-stopped
    # Tasks carry no data. The work itself waits in PostgreSQL.
    command: [redis-server, --save, ""]

volumes:
  certificates:
  data:
  database:
