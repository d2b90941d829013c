# From the root of the repository: docker compose -f deploy/compose.yaml up -d
name: tandem

services:
  rendezvous:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    # The node must see each player's own address, which Docker's proxy for published ports can hide.
    network_mode: host
    # From deploy/.env, or from the shell unless sudo has dropped them. If none of the first three is
    # there, and node.yaml has no token-key, the node stops rather than serve everyone.
    environment:
      TANDEM_ADMIT_KEYS: ${TANDEM_ADMIT_KEYS:-}
      TANDEM_ADMIT_TOKEN_SECRET: ${TANDEM_ADMIT_TOKEN_SECRET:-}
      TANDEM_ADMIT_EVERYONE: ${TANDEM_ADMIT_EVERYONE:-}
      TANDEM_CLUSTER_KEY: ${TANDEM_CLUSTER_KEY:-}
    volumes:
      - ./node.yaml:/etc/tandem/node.yaml:ro
      - state:/var/lib/tandem
    # Above drain-timeout.
    stop_grace_period: 60s
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ulimits:
      nofile: 65536
    logging:
      driver: local

volumes:
  state:
