package directory

import (
	"cmp"
	"encoding/json"
	"io"
	"log/slog"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
)

// TickEvery is how often Tick should be called.
const TickEvery = 250 * time.Millisecond

// Config sets up a directory.
type Config struct {
	Limits  Limits
	Entropy io.Reader
	Out     wire.Sender // the relay's
	// Admit, if it is set, judges each connection, and says for how long its credential is good, or 0
	// for ever. It is called from Read.
	Admit func(Applicant) (life time.Duration, refusal error)
	// Embedded says that the node runs inside a member of its room.
	Embedded bool
	// JoinerLife is signalling.JoinerLife, unless a test shortens it.
	JoinerLife time.Duration
	Logger     *slog.Logger // nil logs nothing
}

// Applicant is a peer, as it has introduced itself. Only Identity is proved.
type Applicant struct {
	Identity         wire.Identity
	Game, Credential string
}

// Stats is what a node holds now, and has done since it started.
type Stats struct {
	Connections, Rooms, Members, Joiners int
	PublicRooms, Seekers                 int
	Refusals, Redirects                  uint64
	Refused                              map[string]uint64 // by reason
	Relay                                relay.Stats
}

// Directory is all that a node knows.
type Directory struct {
	// Relay is given the node's datagrams, other than the pieces of its connections.
	Relay *relay.Relay

	config    Config
	registry  *registry
	queues    queues
	placement placement
	rationed  bool

	connections    int
	arrivals       uint64
	sources        tally                     // of the connections
	probation      map[*Client]time.Duration // when each that is no member will be evicted
	guesses, lists allowances[netip.Prefix]
	forgetAt       time.Duration
	refused        map[string]uint64
	redirects      uint64
}

// New returns a directory with no rooms.
func New(c Config) *Directory {
	l := defaultLimits
	l.Limits = c.Limits.OrDefault()
	c.Limits, c.JoinerLife = l.Limits, cmp.Or(c.JoinerLife, signalling.JoinerLife)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	d := &Directory{
		Relay: relay.New(c.Entropy, c.Out), config: c, queues: queues{},
		sources: tally{}, probation: map[*Client]time.Duration{}, refused: map[string]uint64{},
		guesses: newAllowances[netip.Prefix](time.Minute/time.Duration(l.GuessesPerMinute), 3*l.GuessesPerMinute),
		lists:   newAllowances[netip.Prefix](time.Second/listsPerSecond, listBurst),
	}
	d.Relay.Limit(l.RelayRate)
	d.registry = newRegistry(l, d.Relay)
	d.placement = placement{registry: d.registry, moved: map[code.Code]move{}}
	return d
}

// Connect takes a connection whose far end has proved an identity. The directory calls evict to end the
// connection, which must not block or call back. Disconnect must follow, however it ends.
func (d *Directory) Connect(now time.Duration, identity wire.Identity, source netip.Prefix, evict func()) *Client {
	d.config.Logger.Debug("a peer connected")
	d.arrivals++
	c := &Client{identity: identity, source: source, evict: evict, number: d.arrivals}
	switch l := d.config.Limits; {
	case d.connections >= l.Peers:
		c.refusal = signalling.ErrNodeFull
	case d.sources[source] >= l.PeersPerAddress:
		c.refusal = signalling.ErrCrowded
	}
	d.connections++
	d.sources.add(source, +1)
	d.probation[c] = now + d.config.JoinerLife
	return c
}

// Disconnect ends all that a connection had.
func (d *Directory) Disconnect(now time.Duration, c *Client) {
	d.config.Logger.Debug("a peer disconnected")
	d.connections--
	d.sources.add(c.source, -1)
	delete(d.probation, c)
	d.queues.leave(c)
	d.registry.leave(now, c)
}

// Tick does all that only takes time: it forms groups, repeats claims, and ends what has run out.
func (d *Directory) Tick(now time.Duration) {
	d.registry.separate(now)
	d.queues.match(now)
	d.placement.review(now)
	var overdue []*Client
	for c, end := range d.probation {
		if now >= end {
			overdue = append(overdue, c)
			delete(d.probation, c)
		}
	}
	slices.SortFunc(overdue, func(a, b *Client) int { return cmp.Compare(a.number, b.number) })
	for _, c := range overdue {
		c.evict()
	}
	if now >= d.forgetAt {
		d.forgetAt = now + time.Minute
		d.guesses.forget(now)
		d.lists.forget(now)
		d.registry.failures.forget(now)
	}
}

// Ration says whether the relay's budget is spent. While it is, the relay carries only the little
// that peers need to find a direct path, and relay-only peers are turned away.
func (d *Directory) Ration(on bool) {
	d.rationed = on
	d.Relay.Ration(on)
}

// Join makes the node part of a cluster, whose questions must be passed to Answer.
func (d *Directory) Join(c Cluster) { d.placement.cluster = c }

// Answer answers another node's question.
func (d *Directory) Answer(now time.Duration, text []byte) []byte {
	var q question
	if json.Unmarshal(text, &q) != nil {
		return nil
	}
	return marshal(d.placement.answer(now, q))
}

// Drain stops the opening of rooms, and has Tick send those that there are to other nodes. It reports
// whether all have gone, and their members have had the time to come back once and hear where to.
func (d *Directory) Drain() (done bool) {
	d.placement.draining = true
	return len(d.registry.rooms)+len(d.placement.moved) == 0
}

// Stats returns the counters.
func (d *Directory) Stats() Stats {
	s := Stats{
		Connections: d.connections, Rooms: len(d.registry.rooms), Members: d.registry.members, Joiners: d.registry.joiners,
		Redirects: d.redirects, Refused: maps.Clone(d.refused), Relay: d.Relay.Stats(),
	}
	for _, count := range d.refused {
		s.Refusals += count
	}
	for _, rooms := range d.registry.public {
		s.PublicRooms += len(rooms)
	}
	for _, q := range d.queues {
		s.Seekers += len(q)
	}
	return s
}
