// Package links keeps up what joins us to each other member: a stream, the keys of a sealed link, and a path,
// each as far as the room needs it. Package path finds the routes, and a driver carries the streams.
package links

import (
	"log/slog"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/event"
	"github.com/tandem/tandem/p2p/internal/match/liveness"
)

const (
	// RedialAfter keeps a connection that fails at once from spinning.
	RedialAfter = 200 * time.Millisecond
	// dialBackAfter is longer than the other side takes to dial, so the two do not cross.
	dialBackAfter = 1500 * time.Millisecond
	// keysWithin is many round trips of a lossy link. Dials that cross may leave each side with the
	// connection that the other has given up, on which no keys will come.
	keysWithin = 5 * time.Second
)

// Dialer is the state of a connection that is ours to keep up.
type Dialer struct {
	Connected bool
	busy      bool // dialling or connected
	next      time.Duration
}

// Due reports whether to dial now, and assumes that the caller does.
func (d *Dialer) Due(now time.Duration) bool {
	if d.busy || now < d.next {
		return false
	}
	d.busy = true
	return true
}

// Closed notes that there is no connection, and when to dial again.
func (d *Dialer) Closed(next time.Duration) { *d = Dialer{next: next} }

type link struct {
	Dialer
	use
	opened time.Duration // the present connection
	quiet  bool
	inputRate
	route path.Route  // as the game was last told
	why   path.Reason // likewise
}

// Config is what a Table works with.
type Config struct {
	Room     *roster.Copy
	Monitor  *liveness.Monitor
	Election *liveness.Election
	Router   *path.Router
	Out      *control.Sender
	Events   *event.Queue
	Log      *slog.Logger
	// Entities means that the game has a schema, and Spectate that we only watch.
	Entities, Spectate bool
}

// Table has a link for each other member.
type Table struct {
	Config
	// Overloaded says that our own line is what loses packets, so that none is worth sending twice.
	Overloaded bool

	links     map[wire.ID]*link
	reported  control.Links // to the present host
	repeatAt  time.Duration
	repeating bool
	receivers []wire.ID // scratch for MulticastInputs
}

// NewTable returns one with no links.
func NewTable(c Config) *Table {
	return &Table{Config: c, links: map[wire.ID]*link{}, repeatAt: clock.Never}
}

// Add begins a link to a new member.
func (t *Table) Add(now time.Duration, member *roster.Member) {
	t.links[member.ID] = &link{use: use{used: clock.LongAgo}}
	t.links[member.ID].keyed = t.Router != nil && t.Router.Link(now, member.ID) != path.LinkStats{}
	t.Closed(now, member, 0)
}

// Remove ends the link to a member that has left.
func (t *Table) Remove(id wire.ID) {
	t.Out.Streams.Hangup(id)
	t.Router.Remove(id)
	delete(t.links, id)
}

// Connected reports whether there is a stream to a member. It is false for ourselves.
func (t *Table) Connected(id wire.ID) bool { return t.links[id] != nil && t.links[id].Connected }

// Opened notes a new stream to a member, and sends our key share on it.
func (t *Table) Opened(now time.Duration, id wire.ID) {
	l := t.links[id]
	l.busy, l.Connected, l.opened, l.used = true, true, now, now
	t.Out.Post(id, control.Message{Keys: t.KeyShare(id), Space: t.Room.Self.Space})
}

// Closed notes that there is no stream to a member. Dialling, after a wait, is up to whichever of us came
// later. The other does dial in the end, since the first may not know that the stream is gone.
func (t *Table) Closed(now time.Duration, member *roster.Member, wait time.Duration) {
	if member.Order > t.Room.Self.Order {
		wait = dialBackAfter
	}
	t.links[member.ID].Closed(now + wait)
}

// Dial asks for a stream to a member, if that is due.
func (t *Table) Dial(now time.Duration, member *roster.Member) {
	if !t.Monitor.Dead(member.ID) && t.links[member.ID].Due(now) {
		t.Out.Streams.Dial(member.ID, member.Identity)
	}
}

func (t *Table) hangUp(now time.Duration, member *roster.Member) {
	t.Out.Streams.Hangup(member.ID)
	t.Closed(now, member, 0)
}

// KeyShare returns our half of the keys for a link, or nil if the router has no room for one.
func (t *Table) KeyShare(to wire.ID) []byte {
	share, err := t.Router.KeyShare(to)
	if err != nil {
		t.Log.Warn("cannot begin a link", "error", err)
		return nil
	}
	return share.Append(nil)
}

// AcceptKeys completes the link to a member of r, unless its key share is malformed. In an open room anyone
// can be a spectator, so those learn nobody's address, and nobody theirs.
func (t *Table) AcceptKeys(now time.Duration, from wire.ID, encoded []byte, r *roster.Roster) error {
	share, err := path.ParseKeyShare(encoded)
	if err != nil || t.KeyShare(from) == nil {
		return err
	}
	if r.Rules.Open() && (t.Spectate || r.Member(from).Spectator) {
		t.Router.Conceal(from)
	}
	t.Router.Accept(now, from, share)
	t.sendHeld(now, from)
	return nil
}

// RTT is the round trip to a member.
func (t *Table) RTT(now time.Duration, id wire.ID) time.Duration { return t.Router.Link(now, id).RTT }

// Replicates reports whether every member may have entities to send to every other.
func (t *Table) Replicates() bool { return t.Entities || t.Room.Rules.NoRollback }

// Tick brings one link into line with the room, and tells the game if its path has changed. wantsStream
// says that something needs one just now, such as a state that may have to cross the link.
func (t *Table) Tick(now time.Duration, member *roster.Member, wantsStream bool) {
	id, l := member.ID, t.links[member.ID]
	stats := t.Router.Link(now, id)
	l.review(now, stats, t.Overloaded)
	need := t.need(now, member)
	if wantsStream {
		need = full
	} else if now-l.used < quietAfter {
		need = max(need, awake)
	} else {
		l.held = nil
	}
	if need > onUse && stats.PacketsReceived == 0 { // the keys come on a stream
		need = full
	}
	quiet := need < awake
	if quiet != l.quiet {
		l.quiet = quiet
		t.Router.SetQuiet(now, id, quiet)
	}
	switch {
	case l.Connected && stats == (path.LinkStats{}) && now-l.opened > keysWithin:
		t.hangUp(now, member)
	case need == full:
		t.Dial(now, member)
	case l.Connected && now-l.opened > quietAfter:
		t.hangUp(now, member) // or its keep-alives would cost more than our inputs
	case l.busy:
	case member.Spectator:
		l.next = now // if we become the host, we must dial at once: the spectator has not heard of that
	default:
		t.Closed(now, member, 0)
	}
	if !quiet && (stats.Route != l.route || stats.Reason != l.why) {
		l.route, l.why = stats.Route, stats.Reason
		t.Events.Add(event.Event{Type: event.PathChanged, Path: event.Path(stats.Route.String()), Reason: stats.Reason.String()}.About(member.Peer))
	}
}
