listen: "127.0.0.1:0"
key: node.pem
admin: off
drain-timeout: 30s
log-level: warn
log-format: json
max:
  peers: 100
  peers-per-address: 50
  rooms: 40
  rooms-per-address: 30
  guesses-per-minute: 20
  message: 4KiB
relay:
  rate: 0.5 MB
  budget: 800GB
admit:
  games: [chain/*, chess/2]
  tunnels: false
  keys:
    - an-access-key-for-tests
  token-secret: a-token-secret-that-only-tests-use
cluster:
  #listen: 10.0.0.1:7946
