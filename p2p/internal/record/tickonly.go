package record

import (
	"slices"

	"github.com/tandem/tandem/internal/replay"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/match/game"
)

// tickOnly makes up the requests of a match without rollback, so that it is stored like any other: a load of
// an empty state, and for each frame a step that has only the changes of seats.
type tickOnly struct {
	started bool // as of the last tick
	match   int
	frame   int
	roster  *roster.Roster // as of players
	players []replay.Player
	list    []lockstep.Request
}

// requests are valid until the next call.
func (t *tickOnly) requests(tick *game.Tick, current *roster.Roster, match int) []lockstep.Request {
	t.list = t.list[:0]
	if !tick.Started || tick.CatchingUp || tick.Ended {
		t.started = t.started && tick.Started
		return nil
	}
	begins := t.roster == nil || !t.started && match != t.match
	t.started = true
	if begins || tick.Frame-t.frame > maxBatch {
		t.match, t.frame = match, tick.Frame
		t.roster, t.players = current, playersAt(current, t.frame)
		t.list = append(t.list, lockstep.Request{Do: lockstep.DoLoad, Step: lockstep.Step{Frame: t.frame}, State: []byte{}})
	}
	for ; t.frame < tick.Frame; t.frame++ {
		t.list = append(t.list, lockstep.Request{Do: lockstep.DoStep, Step: lockstep.Step{Frame: t.frame, Changes: t.changes(current)}})
	}
	return t.list
}

func (t *tickOnly) changes(current *roster.Roster) (changes []lockstep.Change) {
	if current == t.roster {
		return nil
	}
	find := func(list []replay.Player, p replay.Player) int {
		return slices.IndexFunc(list, func(q replay.Player) bool { return q.Seat == p.Seat && q.Peer == p.Peer })
	}
	players := playersAt(current, t.frame)
	for _, p := range t.players {
		if find(players, p) < 0 {
			changes = append(changes, lockstep.Change{Seat: p.Seat, Peer: p.Peer, Kind: lockstep.SeatLeft})
		}
	}
	for _, p := range players {
		was := find(t.players, p)
		if was < 0 {
			changes = append(changes, lockstep.Change{Seat: p.Seat, Peer: p.Peer, Kind: lockstep.SeatJoined, Name: p.Name, Data: p.Data})
		}
		switch wasAbsent := was >= 0 && t.players[was].Absent; {
		case p.Absent && !wasAbsent:
			changes = append(changes, lockstep.Change{Seat: p.Seat, Peer: p.Peer, Kind: lockstep.SeatAbsent})
		case wasAbsent && !p.Absent:
			changes = append(changes, lockstep.Change{Seat: p.Seat, Peer: p.Peer, Kind: lockstep.SeatReturned})
		}
	}
	t.roster, t.players = current, players
	return changes
}
