package directory

import (
	"cmp"
	"net/netip"
	"time"
)

// Limits are an operator's. A zero is the default. An address is an IPv4 address or an IPv6 /64.
type Limits struct {
	Peers, PeersPerAddress int // connections
	Rooms, RoomsPerAddress int
	// GuessesPerMinute is how many wrong codes one address may try. It may try three minutes' worth at once.
	GuessesPerMinute int
	MessageBytes     int // of a request
	RelayRate        int // bytes a second, from one peer
}

// DefaultLimits lie well above a LAN party of a hundred.
var DefaultLimits = Limits{
	Peers: 16384, PeersPerAddress: 512, Rooms: 16384, RoomsPerAddress: 256, GuessesPerMinute: 100, MessageBytes: 8 << 10, RelayRate: 2 << 20,
}

const (
	// A connection is answered at this pace, which is several times a seeker's.
	requestsPerSecond, requestBurst = 20, 100
	// A list costs every node of a cluster a search. This lets a hundred players refresh every 2 s.
	listsPerSecond, listBurst = 50, 300
	// A joiner that leaves without a seat may have guessed at a password. One address may have
	// joinersPerAddress waiting at a room; failBurst of them may fail at once, and then one in each failEvery.
	// That is less than a member allows all joiners together, so one stranger cannot lock the others out.
	joinersPerAddress, failBurst, failEvery = 96, 100, 2 * time.Second
	// MaxWrongCodes end a connection.
	MaxWrongCodes = 16
	maxGameName   = 128
	// maxSources bounds the addresses whose allowances are remembered.
	maxSources = 1 << 16
)

// limits adds those that no operator needs to change.
type limits struct {
	Limits
	members int // of a room
	joiners int // of a room
}

var defaultLimits = limits{Limits: DefaultLimits, members: 256, joiners: 256}

// OrDefault fills in the defaults.
func (l Limits) OrDefault() Limits {
	usual := DefaultLimits
	return Limits{
		cmp.Or(l.Peers, usual.Peers), cmp.Or(l.PeersPerAddress, usual.PeersPerAddress), cmp.Or(l.Rooms, usual.Rooms),
		cmp.Or(l.RoomsPerAddress, usual.RoomsPerAddress), cmp.Or(l.GuessesPerMinute, usual.GuessesPerMinute),
		cmp.Or(l.MessageBytes, usual.MessageBytes), cmp.Or(l.RelayRate, usual.RelayRate),
	}
}

// tally counts by address, and keeps no zeros.
type tally map[netip.Prefix]int

func (t tally) add(source netip.Prefix, n int) {
	t[source] += n
	if t[source] == 0 {
		delete(t, source)
	}
}
