# Rowbell on examples/, for trying it out: the password is public, and Temporal is its single-node dev server.
# For production, see deploy/compose.yaml.
#   console http://127.0.0.1:8080    Temporal http://127.0.0.1:8233    mail http://127.0.0.1:8025

x-rowbell: &rowbell
  build: .
  init: true
  volumes:
    - ./examples:/project:ro
  environment:
    # The store has a schema of its own, so it can share the source's database.
    ROWBELL_STORE: postgres://postgres:rowbell@postgres/purchasing?sslmode=disable
    PURCHASING_URL: postgres://postgres:rowbell@postgres/purchasing?sslmode=disable
    TEMPORAL_ADDRESS: temporal:7233
    MAIL_URL: smtp://mail:1025
    ROWBELL_INBOUND: 0.0.0.0:2526
    ROWBELL_LISTEN: 0.0.0.0:8080
    ROWBELL_URL: http://127.0.0.1:8080

services:
  apply:
    <<: *rowbell
    command: [apply]
    depends_on:
      postgres: { condition: service_healthy }
      temporal: { condition: service_healthy }

  rowbell:
    <<: *rowbell
    command: [serve]
    restart: unless-stopped
    stop_grace_period: 1m
    ports:
      - 127.0.0.1:8080:8080
      - 127.0.0.1:2526:2526
    depends_on:
      apply: { condition: service_completed_successfully }
      mail: { condition: service_started }

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: rowbell
      POSTGRES_DB: purchasing
    ports:
      # Not 5432, which a PostgreSQL on the host is likely to have.
      - 127.0.0.1:54320:5432
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./examples/purchasing.sql:/docker-entrypoint-initdb.d/purchasing.sql:ro
    healthcheck:
      # Over TCP, because the socket already answers while the seed is loading.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres, --dbname=purchasing]
      interval: 2s
      retries: 60

  temporal:
    image: temporalio/temporal:1.7.3
    restart: unless-stopped
    # Its home is the one folder that the image's user may write to.
    command: [server, start-dev, --ip=0.0.0.0, --db-filename=/home/temporal/temporal.db]
    ports:
      - 127.0.0.1:7233:7233
      - 127.0.0.1:8233:8233
    volumes:
      - temporal:/home/temporal
    healthcheck:
      test: [CMD, temporal, operator, namespace, describe, --namespace=default, --address=127.0.0.1:7233]
      interval: 3s
      retries: 40

  mail:
    image: axllent/mailpit:v1.27
    restart: unless-stopped
    ports:
      - 127.0.0.1:8025:8025

volumes:
  postgres:
  temporal:
