# Rowbell on one host, with Temporal's own server on PostgreSQL, and Caddy for TLS. See docs/production.md.
# Temporal asks nobody who they are, and whoever reaches it can answer requests. So its port is on loopback only.
name: rowbell

x-temporal-tools: &temporal-tools
  image: temporalio/admin-tools:${TEMPORAL_VERSION:-1.31.0}
  entrypoint: [sh, -euc]

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
      TEMPORAL_PASSWORD: ${TEMPORAL_PASSWORD:?}
      STORE_PASSWORD: ${STORE_PASSWORD:?}
    ports: ["127.0.0.1:5432:5432"]
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1]
      interval: 2s
      retries: 60

  temporal-schema:
    <<: *temporal-tools
    environment:
      SQL_PASSWORD: ${TEMPORAL_PASSWORD:?}
    command:
      - |
        for part in temporal:temporal temporal_visibility:visibility; do
          tool="temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u temporal --db $${part%:*}"
          $$tool setup-schema -v 0.0
          $$tool update-schema -d /etc/temporal/schema/postgresql/v12/$${part#*:}/versioned
        done
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    image: temporalio/server:${TEMPORAL_VERSION:-1.31.0}
    restart: unless-stopped
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: ${TEMPORAL_PASSWORD:?}
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic.yaml
    configs:
      - { source: temporal, target: /etc/temporal/dynamic.yaml }
    ports: ["127.0.0.1:7233:7233"]
    depends_on:
      temporal-schema: { condition: service_completed_successfully }

  namespace:
    <<: *temporal-tools
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    command:
      - |
        until temporal operator namespace describe -n rowbell; do
          temporal operator namespace create -n rowbell --retention 7d || true
          sleep 3
        done
    depends_on: [temporal]

  rowbell:
    build: ..
    init: true
    # As on the host, so that one rowbell.yaml serves here, under systemd and for commands.
    network_mode: host
    user: ${ROWBELL_UID:?the id of the user rowbell}:${ROWBELL_GID:?the id of its group}
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    working_dir: /etc/rowbell/project
    volumes:
      - /etc/rowbell:/etc/rowbell:ro
      # Rows wait here, and can be more than memory holds.
      - spool:/tmp
    restart: unless-stopped
    stop_grace_period: 45s
    depends_on:
      namespace: { condition: service_completed_successfully }

  proxy:
    image: caddy:2
    restart: unless-stopped
    command: [caddy, reverse-proxy, --from, "${CONSOLE_HOST:?the name of the console}", --to, "127.0.0.1:8080"]
    network_mode: host
    volumes: ["caddy:/data"]

configs:
  temporal:
    content: "{}"

volumes:
  postgres:
  spool:
  caddy:
