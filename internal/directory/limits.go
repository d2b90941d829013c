package directory

import (
	"cmp"
	"maps"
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

// allowance is a rate: burst tokens at once, and then one in each period.
type allowance struct {
	period time.Duration
	burst  int
}

// bucket is a token bucket, kept as the time at which it is full again.
type bucket time.Duration

// wait is how long it takes until the bucket has a token.
func (a allowance) wait(now time.Duration, b bucket) time.Duration {
	return max(0, time.Duration(b)-now-time.Duration(a.burst-1)*a.period)
}

// less returns the bucket with a token fewer, which may leave it in debt.
func (a allowance) less(now time.Duration, b bucket) bucket {
	return max(b, bucket(now)) + bucket(a.period)
}

// allowances gives each address, or each address in each room, a token bucket.
type allowances[K comparable] struct {
	allowance
	buckets map[K]bucket
}

func newAllowances[K comparable](period time.Duration, burst int) allowances[K] {
	return allowances[K]{allowance{period, burst}, map[K]bucket{}}
}

func (a allowances[K]) spent(now time.Duration, source K) bool {
	return a.wait(now, a.buckets[source]) > 0
}

// charge spends a token, and runs into debt if there is none: many requests may have found the same
// last token while they waited for the other nodes. An address that there is no room to remember goes
// free, since each connection has a limit too, and turning everyone away would be worse.
func (a allowances[K]) charge(now time.Duration, source K) {
	if b, known := a.buckets[source]; known || len(a.buckets) < maxSources {
		a.buckets[source] = a.less(now, b)
	}
}

// forget drops the buckets that have filled up again.
func (a allowances[K]) forget(now time.Duration) {
	maps.DeleteFunc(a.buckets, func(_ K, b bucket) bool { return time.Duration(b) <= now })
}

// tally counts by address, and keeps no zeros.
type tally map[netip.Prefix]int

func (t tally) add(source netip.Prefix, n int) {
	t[source] += n
	if t[source] == 0 {
		delete(t, source)
	}
}
