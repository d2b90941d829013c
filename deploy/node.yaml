# Settings for a Tandem rendezvous node. docs/hosting.md explains them.
# A line that begins "#name:" shows a default, or an example where there is none.

# Open this port in the firewall, for both UDP and TCP.
listen: ":7654"

# Where players reach the node. A lone node prints it, and tells its page.
#public-address: node.example:7654

# Made at the first start. Back it up: players who pin the node's identity refuse another key.
key: /var/lib/tandem/node.key

# /metrics, /healthz and /readyz. It asks for no password, so keep it off the internet.
admin: 127.0.0.1:9654
#admin-names: [metrics.internal]

# To serve the arena to browsers, name a copy of a release's folder page, and open this port for TCP.
#page: /usr/local/share/tandem/page
#page-listen: ":7680"

# After SIGTERM, how long rooms have to end or move. A lone node opens no room meanwhile.
# The unit and the compose file kill the node after 60 s.
#drain-timeout: 4s

#log-level: info
log-format: json

# An address is one IPv4 address, or one IPv6 /64.
max:
  #peers: 16384
  #peers-per-address: 512
  #rooms: 16384
  #rooms-per-address: 256
  #guesses-per-minute: 100
  #message: 8KiB

relay:
  # A second, from one peer.
  #rate: 2MiB
  # A calendar month, in UTC. Past it, only direct matches work. This suits a plan of 1 TB
  # that counts outgoing traffic; halve it if yours counts both ways.
  budget: 800GB

# Without any of these, the node serves everyone.
admit:
  #everyone: false
  #games: [pong/*, chess/2]
  #tunnels: true
  # The public keys of the backend that signs tokens.
  #token-key: /etc/tandem/backend.pem
  # Every user can read this file, so give secrets as variables: TANDEM_ADMIT_KEYS,
  # TANDEM_ADMIT_TOKEN_SECRET and TANDEM_CLUSTER_KEY.

# One node needs none of these.
cluster:
  #listen: 10.0.0.1:7946
  #join: [10.0.0.2:7946, 10.0.0.3:7946]
  #advertise: 10.0.0.1:7946
