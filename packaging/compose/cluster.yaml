# Three nodes and PostgreSQL, to try a cluster on one machine:
#   export DELAYQ_TOKEN=$(openssl rand -hex 24) POSTGRES_PASSWORD=$(openssl rand -hex 24)
#   docker compose -f packaging/compose/cluster.yaml up --detach --build --wait
name: delayq-cluster

x-node: &node
  image: delayq
  pull_policy: never
  environment:
    DELAYQD_TOKEN: ${DELAYQ_TOKEN:?make one with openssl rand -hex 24}
    DELAYQD_POSTGRES: host=postgres dbname=delayq user=delayq
    PGPASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 24}
    DELAYQD_CLUSTER_LISTEN: 0.0.0.0:7735
    DELAYQD_HTTP_HOST: node1,node2,node3
  # Only a cache, so it needs no name.
  volumes:
    - /delayq-data
  # A node waits for its database by itself. This keeps the database up until the nodes have left.
  depends_on: [postgres]
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 15s
  restart: unless-stopped

services:
  node1:
    <<: *node
    build:
      context: ../..
      dockerfile: packaging/container/Dockerfile
    ports: ["127.0.0.1:7733:7733", "127.0.0.1:7734:7734"]
  node2:
    <<: *node
    ports: ["127.0.0.1:7743:7733", "127.0.0.1:7744:7734"]
  node3:
    <<: *node
    ports: ["127.0.0.1:7753:7733", "127.0.0.1:7754:7734"]

  postgres:
    image: docker.io/library/postgres:17
    environment:
      POSTGRES_USER: delayq
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 24}
    volumes:
      - database:/var/lib/postgresql/data
    restart: unless-stopped

volumes:
  database:
