package record

import (
	"slices"

	"github.com/tandem/tandem/internal/replay"
	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/match/game"
)

// startAt describes the state of a frame, but for its bytes.
func startAt(current *roster.Roster, match, frame int) *replay.Start {
	return &replay.Start{Match: match, Seed: current.Seed, Settings: current.Settings, Frame: frame, Players: playersAt(current, frame)}
}

// playersAt lists who is seated in the state of a frame. For frame 0, that is those who join in its step.
func playersAt(current *roster.Roster, frame int) (players []replay.Player) {
	add := func(seat, peer int, absent bool) {
		profile := current.Profiles[seat]
		players = append(players, replay.Player{Seat: seat, Peer: peer, Name: profile.Name, Data: profile.Data, Absent: absent})
	}
	var seats []rollback.Seat
	for i, era := range current.Eras {
		if i == 0 || era.From < frame {
			seats = era.Seats
		}
	}
	for seat, s := range seats {
		if s.State != rollback.Empty {
			add(seat, s.Player, s.State == rollback.Absent)
		}
	}
	return players
}

// share asks the game for the state that one of a tick's requests saves. The requests may be the session's, so it copies them.
func share(tick *game.Tick, save int) {
	request := lockstep.Request{Do: lockstep.DoShare, Step: lockstep.Step{Frame: tick.Requests[save].Frame}}
	tick.Requests = slices.Insert(slices.Clone(tick.Requests), save+1, request)
	tick.Requests[save].ChecksumOnly = false
}

// notNil makes an empty state one that a load can bring.
func notNil(state []byte) []byte {
	if state == nil {
		return []byte{}
	}
	return state
}
