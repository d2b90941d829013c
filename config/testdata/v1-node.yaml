listen: ":7000"
public-address: a.example:7654
key: node.key
admin: 127.0.0.1:9000
drain-timeout: 30s
log-level: warn
log-format: json
max:
  peers: 1
  peers-per-address: 2
  rooms: 3
  rooms-per-address: 4
  guesses-per-minute: 5
  message: 2KiB
relay:
  rate: 500kB
  budget: 1TB
admit:
  games: [pong/*]
  tunnels: false
  keys: [an-access-key-that-is-long-enough]
  token-secret: a-token-secret-that-is-long-enough
  token-key: backend.pem
cluster:
  listen: 127.0.0.1:7946
  join: [b.example:7946]
  key: a-cluster-key-that-is-long-enough
  advertise: a.example:7946
