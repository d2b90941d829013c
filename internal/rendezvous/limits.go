package rendezvous

import (
	"cmp"
	"maps"
	"net/netip"
	"time"

	"golang.org/x/time/rate"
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
	// joinerLife is how long a connection may stay without becoming a member: long
	// enough for a host to decide at the door, on the worst of networks.
	joinerLife = time.Minute
	// A connection is answered at this pace, which is several times a seeker's.
	requestsPerSecond, requestBurst = 20, 100
	// A list costs every node of a cluster a search. This lets a hundred players refresh every 2 s.
	listsPerSecond, listBurst = 50, 300
	// A joiner that leaves without a seat may have guessed at a password. One address may have so many at
	// a room's door, so many may fail at once, and then one in each failEvery. That is less than a member
	// allows all together, so one stranger cannot lock the others out.
	joinersPerAddress, failBurst, failEvery = 96, 100, 2 * time.Second
	// maxSources bounds the addresses whose allowances are remembered.
	maxSources = 1 << 16
)

// limits adds those that no operator needs to change.
type limits struct {
	Limits
	members    int // of a room
	joiners    int // of a room
	wrongCodes int // of a connection
	joinerLife time.Duration
}

var defaultLimits = limits{Limits: DefaultLimits, members: 256, joiners: 256, wrongCodes: 16, joinerLife: joinerLife}

func (l limits) with(given Limits) limits {
	l.Limits = Limits{
		cmp.Or(given.Peers, l.Peers), cmp.Or(given.PeersPerAddress, l.PeersPerAddress), cmp.Or(given.Rooms, l.Rooms),
		cmp.Or(given.RoomsPerAddress, l.RoomsPerAddress), cmp.Or(given.GuessesPerMinute, l.GuessesPerMinute),
		cmp.Or(given.MessageBytes, l.MessageBytes), cmp.Or(given.RelayRate, l.RelayRate),
	}
	return l
}

// allowances gives each address, or each address in each room, a token bucket.
type allowances[K comparable] struct {
	rate    rate.Limit
	burst   int
	buckets map[K]*rate.Limiter
}

func (a *allowances[K]) spent(source K) bool {
	b := a.buckets[source]
	return b != nil && b.Tokens() < 1
}

// take spends a token, and reports whether there was one.
func (a *allowances[K]) take(source K) bool {
	b := a.bucket(source)
	return b == nil || b.Allow()
}

// charge spends a token for what has been done already, and runs into debt if there is none. Many
// requests may have found the same last token while they waited for the other nodes.
func (a *allowances[K]) charge(source K) {
	if b := a.bucket(source); b != nil {
		b.Reserve()
	}
}

// bucket returns nil for an address that there is no room to remember.
func (a *allowances[K]) bucket(source K) *rate.Limiter {
	if a.buckets[source] == nil {
		if len(a.buckets) >= maxSources {
			return nil // each connection has a limit too, and turning everyone away would be worse
		}
		if a.buckets == nil {
			a.buckets = map[K]*rate.Limiter{}
		}
		a.buckets[source] = rate.NewLimiter(a.rate, a.burst)
	}
	return a.buckets[source]
}

// forget drops the buckets that have filled up again.
func (a *allowances[K]) forget() {
	maps.DeleteFunc(a.buckets, func(_ K, b *rate.Limiter) bool { return b.Tokens() >= float64(a.burst) })
}

// tally counts by address, and keeps no zeros.
type tally map[netip.Prefix]int

func (t tally) add(source netip.Prefix, n int) {
	if t[source] += n; t[source] == 0 {
		delete(t, source)
	}
}
