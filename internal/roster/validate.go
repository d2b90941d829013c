package roster

import (
	"crypto/ed25519"
	"errors"
	"slices"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/wire"
)

// ErrImpossible means that a roster or a command breaks the roster's own rules.
var ErrImpossible = errors.New("impossible roster")

func counts(numbers ...int) bool {
	return !slices.ContainsFunc(numbers, func(n int) bool { return n < 0 || n >= maxNumber })
}

func (r *Roster) validate() error {
	if err := r.Rules.Validate(); err != nil {
		return err
	}
	sound := len(r.Key.Seed) == ed25519.SeedSize && r.Member(r.Host) != nil && len(r.Members) <= MaxMembers &&
		len(r.Departed) <= maxDeparted && r.Banned.sound(MaxBans) && r.Offenders.sound(maxOffenders) && len(r.Successors) <= MaxMembers &&
		r.sound(r.Rules.Players) && r.Spectators() <= MaxSpectators && r.Headless() <= r.Rules.Headless && len(r.Verdict.Losers) <= MaxMembers &&
		counts(r.Joins, r.Spaces, r.Version, r.Barrier, r.Barriers, r.BarrierFrame, r.Audited, r.Verdict.Frame) && r.Playing == (len(r.Eras) > 0) && len(r.Eras) <= maxEras
	var taken rollback.SeatSet
	for i := range r.Members {
		m := &r.Members[i]
		sound = sound && m.ID != wire.Node && r.Member(m.ID) == m && r.ByPeer(m.Peer) == m && r.ByIdentity(m.Identity) == m &&
			counts(m.Peer, m.Order, m.Incarnation) && m.Space > 0 && m.Space <= r.Spaces &&
			m.Seats&taken == 0 && m.Seats>>r.Rules.Players == 0 && (!m.Spectator || m.Seats == 0 && !m.Present)
		taken |= m.Seats
	}
	for _, d := range r.Departed {
		sound = sound && len(d.Reason) <= MaxReason && len(d.Text) <= MaxReason
	}
	for i, era := range r.Eras {
		sound = sound && len(era.Seats) == r.Rules.Players && len(era.Arrivals) <= maxEras && counts(era.From) && (i == 0 || era.From > r.Eras[i-1].From)
	}
	if !sound {
		return ErrImpossible
	}
	return nil
}
