# memgate behind TLS, on its own PostgreSQL and Redis. docs/operating.md says what goes in `.env`.
name: memgate

x-memgate: &memgate
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - path: memgate.env
      required: false
  environment:
    DATABASE_URL: postgresql://memgate:${POSTGRES_PASSWORD:?set it in .env}@postgres/memgate
    CELERY_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis/0
    MEMGATE_PUBLIC_URL: https://${DOMAIN:?set it in .env}
    MEMGATE_BEHIND_PROXY: "1"
  volumes:
    - home:/var/lib/memgate
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

services:
  web:
    <<: *memgate
    command: [web, --host, 0.0.0.0, --processes, "2"]

  worker:
    <<: *memgate
    command: [worker]
    healthcheck:
      test: [CMD, memgate, doctor]
      interval: 2m
      timeout: 1m
      start_period: 2m

  postgres:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    shm_size: 512mb
    # The last two keep users' text out of the log, where erasure could not reach it.
    command:
      - postgres
      - --max_connections=200
      - --shared_buffers=256MB
      - --log_min_error_statement=panic
      - --log_error_verbosity=terse
    environment:
      POSTGRES_USER: memgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C.UTF-8 --locale-provider=builtin --builtin-locale=C.UTF-8
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP, because the server that runs during the first start has only a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=memgate]
      interval: 5s
      start_period: 1m

  redis:
    image: redis:8
    restart: unless-stopped
    user: redis
    # It holds only the ids of jobs, which are sent again if they are lost.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

  proxy:
    image: caddy:2
    restart: unless-stopped
    configs:
      - {source: caddyfile, target: /etc/caddy/Caddyfile}
    ports: ["80:80", "443:443"]
    volumes:
      - certificates:/data
    depends_on:
      web: {condition: service_healthy}

configs:
  caddyfile:
    content: |
      {
        log {
          format filter {
            wrap json
            fields {
              request delete
            }
          }
        }
      }
      ${DOMAIN:?set it in .env} {
        reverse_proxy web:8470
      }

volumes:
  certificates:
  home:
  postgres:
