# One daemon:
#   export DELAYQ_TOKEN=$(openssl rand -hex 24)
#   docker compose -f packaging/compose/single.yaml up --detach --wait
name: delayq

services:
  delayq:
    image: delayq
    build:
      context: ../..
      dockerfile: packaging/container/Dockerfile
    environment:
      DELAYQD_TOKEN: ${DELAYQ_TOKEN:?make one with openssl rand -hex 24}
      # The name under which the other services reach the HTTP port.
      DELAYQD_HTTP_HOST: delayq
    ports:
      - 127.0.0.1:7733:7733
      - 127.0.0.1:7734:7734
    volumes:
      - data:/delayq-data
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 15s
    restart: unless-stopped

volumes:
  data:
