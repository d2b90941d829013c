package admission

import (
	"time"

	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/links"
)

// repeatAfter spaces the welcomes of a new log's founder.
const repeatAfter = 300 * time.Millisecond

// Welcomer sends the host's log to the members that lack it.
type Welcomer struct {
	// Founder says that we have founded the present log. We then repeat the welcome to every member until it
	// answers, since it may not have given up on the old log yet.
	Founder bool

	links   *links.Table
	entry   *Entry
	members map[wire.ID]welcome
}

type welcome struct {
	owed bool
	sent time.Duration
}

// NewWelcomer returns one that owes nobody.
func NewWelcomer(table *links.Table, entry *Entry) *Welcomer {
	return &Welcomer{links: table, entry: entry, members: map[wire.ID]welcome{}}
}

// Owe says whether a member has asked for a welcome.
func (w *Welcomer) Owe(id wire.ID, owed bool) {
	w.members[id] = welcome{owed, w.members[id].sent}
}

// Forget drops a member that has left.
func (w *Welcomer) Forget(id wire.ID) { delete(w.members, id) }

// Send welcomes those who are owed that.
func (w *Welcomer) Send(now time.Duration) error {
	room := w.links.Room
	for other := range room.Others() {
		state, signs := w.members[other.ID], w.links.Monitor.Member(other.ID)
		repeat := w.Founder && !signs.HasSpoken() && !signs.Dead() && now-state.sent >= repeatAfter
		if !state.owed && !repeat || !w.links.Connected(other.ID) {
			continue
		}
		snapshot, err := room.Log.Snapshot()
		if err != nil {
			return err
		}
		w.members[other.ID] = welcome{sent: now}
		msg := &control.Welcome{Log: snapshot, Keys: w.links.KeyShare(other.ID)}
		if !other.Spectator {
			msg.Pepper = w.entry.Pepper
		}
		w.links.Out.Post(other.ID, control.Message{Welcome: msg})
	}
	return nil
}
