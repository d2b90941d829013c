package soak

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

// letter is a reliable message for the host, or for the owner of a token.
type letter struct {
	from    *player
	about   replica.Entity // 0 for the host
	takenBy []observer
}

// letterSize tells a letter, which is its number, from a beacon's message.
const letterSize = 4

// farewell is a player's Close, and those who must have its last message if that succeeds.
type farewell struct {
	*p2p.Closing
	from *player
	to   []*player
}

// sendLetter sends one to the host, or to the owner of one of the tokens that a player knows.
func (r *run) sendLetter(p *player, known []replica.Entity) {
	l, to, channel := &letter{from: p}, replica.ToHost(), replica.Ordered
	if len(known) > 0 && r.rng.IntN(2) == 0 {
		l.about = pick(r, known...)
		to, channel = replica.ToOwner(l.about), pick(r, replica.Ordered, replica.Reliable)
	}
	data := binary.BigEndian.AppendUint32(nil, uint32(len(r.letters)))
	r.fail(p, p.World().Send(to, replica.Message{Channel: channel, Data: data}))
	r.letters = append(r.letters, l)
}

// readLetters demands that each is handed to the holder of its role, and again only if that was lost.
func (r *run) readLetters(p *player) {
	for _, m := range p.World().Messages() {
		if len(m.Data) != letterSize {
			continue
		}
		number := binary.BigEndian.Uint32(m.Data)
		l, role := r.letters[number], p.ownership(m.About).Role
		switch {
		case l.about == 0 && p.Owners().View().Host != p.Room.Peer(), role == authority.Copy:
			r.fail(p, fmt.Errorf("it was handed letter %d, about %x, which is another's", number, l.about))
		case len(l.takenBy) > 0 && l.takenBy[0].stays(l.from, p) && (observer{player: p, incarnation: p.member(p).Incarnation}).stays(l.from, l.takenBy[0].player) && !l.takenBy[0].gone:
			r.fail(p, fmt.Errorf("it was handed letter %d, which player %d has had", number, l.takenBy[0].name))
		}
		l.takenBy = append([]observer{{player: p, incarnation: p.member(p).Incarnation}}, l.takenBy...)
	}
}

// checkLetters demands, in the calm, that a player's letters have arrived, if they still could.
func (r *run) checkLetters(p *player) error {
	for number, l := range r.letters {
		if l.from == p && len(l.takenBy) == 0 && (l.about == 0 || p.ownership(l.about).Role != authority.Unknown && !p.hasLost[l.about]) {
			return fmt.Errorf("its letter %d, about %x, has reached nobody", number, l.about)
		}
	}
	for _, f := range r.farewells {
		done, err := f.Poll()
		switch {
		case !done || err != nil && !errors.Is(err, p2p.ErrUndelivered):
			return fmt.Errorf("the Close of player %d has ended: %v, with %w", f.from.name, done, err)
		case err == nil && slices.Contains(f.to, p) && p.beacon.heard[uint32(f.from.name)] != f.from.beacon.sent:
			return fmt.Errorf("it lacks the last message of player %d, whose Close succeeded", f.from.name)
		}
	}
	return nil
}

// sayFarewell has a player send a last message to all, and leave.
func (r *run) sayFarewell(p *player) {
	f := farewell{from: p}
	for _, q := range r.living() {
		if q != p && p.member(q).Space != 0 && p.Epoch()>>32 == q.Epoch()>>32 {
			f.to = append(f.to, q)
		}
	}
	r.fail(p, p.beacon.greet(p))
	f.Closing = p.BeginClose()
	r.farewells = append(r.farewells, f)
}

// hasQuit reports whether the player of any of these spaces has.
func (r *run) hasQuit(spaces ...uint32) bool {
	return slices.ContainsFunc(r.farewells, func(f farewell) bool { return slices.Contains(spaces, f.from.space) })
}
