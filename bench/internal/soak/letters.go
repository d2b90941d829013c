package soak

import (
	"encoding/binary"
	"fmt"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/sync/replica"
)

// letter is a reliable message for the host, or for the owner of a token.
type letter struct {
	from    *player
	about   replica.Entity // 0 for the host
	takenBy []observer
	after   *letter // its sender's last for the host, if it is for the host too
}

// letterSize tells a letter, which is its number, from a remark.
const letterSize = 4

// sendLetter sends one to the host, or to the owner of one of the tokens that a player knows.
func (r *run) sendLetter(p *player, known []replica.Entity) {
	l, to, channel := &letter{from: p}, replica.ToHost(), replica.Ordered
	if len(known) > 0 && r.rng.IntN(2) == 0 {
		l.about = pick(r, known...)
		to, channel = replica.ToOwner(l.about), pick(r, replica.Ordered, replica.Reliable)
	} else {
		l.after, p.lastLetter = p.lastLetter, l
	}
	data := binary.BigEndian.AppendUint32(nil, uint32(len(r.letters)))
	r.fail(p, p.World().Send(to, replica.Message{Channel: channel, Data: data}))
	r.letters = append(r.letters, l)
}

// readLetter demands that each is handed to the holder of its role, in order, and again only if that was lost.
func (r *run) readLetter(p *player, m replica.Message) {
	number := binary.BigEndian.Uint32(m.Data)
	l, role := r.letters[number], p.ownership(m.About).Role
	taker := observer{player: p, incarnation: p.member(p).Incarnation}
	switch {
	case l.about == 0 && p.Owners().View().Host != p.Peer(), role == authority.Copy:
		r.fail(p, fmt.Errorf("it was handed letter %d, about %x, which is another's", number, l.about))
	case len(l.takenBy) > 0 && l.takenBy[0].stays(l.from, p) && taker.stays(l.from, l.takenBy[0].player) && !l.takenBy[0].gone:
		r.fail(p, fmt.Errorf("it was handed letter %d, which player %d has had", number, l.takenBy[0].name))
	case l.after != nil && len(l.after.takenBy) == 0:
		r.fail(p, fmt.Errorf("it was handed letter %d before any host had the one before it", number))
	}
	l.takenBy = append([]observer{taker}, l.takenBy...)
}

// checkLetters demands, in the calm, that a player's letters have arrived, if they still could.
func (r *run) checkLetters(p *player) error {
	for number, l := range r.letters {
		if l.from == p && len(l.takenBy) == 0 && (l.about == 0 || !p.gone && p.ownership(l.about).Role != authority.Unknown && !p.hasLost[l.about]) {
			return fmt.Errorf("its letter %d, about %x, has reached nobody", number, l.about)
		}
	}
	return nil
}
