package admission

import (
	"time"

	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/links"
)

// A new log's founder repeats a welcome after firstRepeat, and then waits a quarter longer each time, up to lastRepeat.
// Each holds the whole roster, and a member that has found another host never answers.
const firstRepeat, lastRepeat = 300 * time.Millisecond, 5 * time.Second

// Welcomer sends the host's log to the members that lack it.
type Welcomer struct {
	founder bool
	links   *links.Table
	entry   *Entry
	members map[wire.ID]welcome
}

type welcome struct {
	owed bool
	sent time.Duration
	wait time.Duration // from then until it is repeated
}

// NewWelcomer returns one that owes nobody.
func NewWelcomer(table *links.Table, entry *Entry) *Welcomer {
	return &Welcomer{links: table, entry: entry, members: map[wire.ID]welcome{}}
}

// Owe says whether a member has asked for a welcome.
func (w *Welcomer) Owe(id wire.ID, owed bool) {
	state := w.members[id]
	state.owed = owed
	w.members[id] = state
}

// SetFounder says whether we have founded the log that has just begun. We then repeat the welcome to every member
// until it answers, since it may not have given up on the old log yet.
func (w *Welcomer) SetFounder(founder bool) {
	w.founder = founder
	for id, state := range w.members {
		w.members[id] = welcome{owed: state.owed}
	}
}

// Forget drops a member that has left.
func (w *Welcomer) Forget(id wire.ID) { delete(w.members, id) }

// Send welcomes those who are owed that.
func (w *Welcomer) Send(now time.Duration) error {
	room := w.links.Room
	for other := range room.Others() {
		state, signs := w.members[other.ID], w.links.Monitor.Member(other.ID)
		repeat := w.founder && !signs.HasSpoken() && !signs.Dead() && now-state.sent >= state.wait
		if !state.owed && !repeat || !w.links.Connected(other.ID) {
			continue
		}
		snapshot, err := room.Log.Snapshot()
		if err != nil {
			return err
		}
		w.members[other.ID] = welcome{sent: now, wait: min(max(state.wait*5/4, firstRepeat), lastRepeat)}
		msg := &control.Welcome{Log: snapshot, Keys: w.links.KeyShare(other.ID)}
		if !other.Spectator {
			msg.Pepper = w.entry.Pepper
		}
		w.links.Out.Post(other.ID, control.Message{Welcome: msg})
	}
	return nil
}
