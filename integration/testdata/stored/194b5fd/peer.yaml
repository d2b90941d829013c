rendezvous: node.example:7654
credential: an-access-key-for-tests
listen: 127.0.0.1:0
identity: identity.pem
relay-only: yes
no-probing: on
port-mapping: false
stun:
LOG_LEVEL: warn
emulate: {rtt: 40 ms, jitter: 2ms, loss: 1%}
demo:
  players: 3
  seconds: 0.5
  rtt: 100ms
  jitter: 10ms
  loss: 5%
demo.topology: host
