package soak

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/sync/replica"
)

// A remark has its sender's name and its own number, in 4 bytes each, and then some noise.
const remarkHeader = 8

// chat is the numbered messages that a player sends to all the others, and those that it has had from them.
type chat struct {
	calls int
	said  []remark
	due   int             // how many were said before the calm
	owed  map[uint32]span // by the receiver's space
	heard map[*player]*heard
}

type remark struct {
	channel replica.Channel
	noise   int // bytes
}

// span is the numbers from first up to, but without, end.
type span struct{ first, end int }

// heard is what has come from one sender.
type heard struct {
	had     map[int]bool
	ordered int // one more than the number of the last on that channel
}

// converse is one call of a game that sends messages. Without entities it often says nothing for so long that its links fall silent.
func (r *run) converse(p *player) {
	if r.gathering {
		return
	}
	rate := p.Rules().TickRate
	p.chat.calls++
	if r.entities && p.chat.calls%10 == 0 {
		r.remark(p, remark{})
	}
	if r.calm {
		return
	}
	if r.rng.IntN(2*rate) == 0 {
		noise := pick(r, 0, 0, 0, 100, 3000/len(r.players))
		if r.rng.IntN(10*len(r.players)) == 0 {
			noise = 20 << 10
		}
		r.remark(p, remark{pick(r, replica.Ordered, replica.Ordered, replica.Reliable, replica.Unreliable), noise})
	}
	if !r.entities && r.rng.IntN(rate) == 0 {
		r.sendLetter(p, nil)
	}
	p.chat.due = len(p.chat.said)
}

func (r *run) remark(p *player, m remark) {
	c := &p.chat
	number := len(c.said)
	data := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(p.name)), uint32(number))
	err := p.World().Send(replica.ToOthers(), replica.Message{Channel: m.channel, Data: append(data, noise()[:m.noise]...)})
	if err != nil {
		if !errors.Is(err, replica.ErrBusy) {
			r.fail(p, err)
		}
		return
	}
	c.said = append(c.said, m)
	view := p.Owners().View()
	for _, to := range view.Members {
		// Without a schema, spectators exchange messages with the host only.
		if r.entities || !p.options.Spectate && to.Standing != handoff.Watching || view.Host == to.Number || view.Host == p.Peer() {
			owed, begun := c.owed[to.Space]
			if !begun {
				owed.first = number
			}
			c.owed[to.Space] = span{owed.first, number + 1}
		}
	}
}

// readMessages takes what the last Advance has brought.
func (r *run) readMessages(p *player) {
	for _, m := range p.World().Messages() {
		if len(m.Data) == letterSize {
			r.readLetter(p, m)
		} else {
			r.fail(p, p.hear(r.players[binary.BigEndian.Uint32(m.Data)], m))
		}
	}
}

// hear demands that a remark comes whole, once, from its true sender, and in order if its channel says so.
func (p *player) hear(from *player, m replica.Message) error {
	number := int(binary.BigEndian.Uint32(m.Data[4:]))
	h, said := p.heardFrom(from), from.chat.said
	switch {
	case m.From != from.Peer() || m.Channel != said[number].channel || !bytes.Equal(m.Data[remarkHeader:], noise()[:said[number].noise]):
		return fmt.Errorf("message %d of player %d has changed on the way", number, from.name)
	case h.had[number]:
		return fmt.Errorf("message %d of player %d has come twice", number, from.name)
	}
	h.had[number] = true
	if m.Channel != replica.Ordered {
		return nil
	}
	next := h.ordered
	if owed, begun := from.chat.owed[p.space]; next == 0 && begun {
		next = min(number, owed.first)
	} else if next == 0 {
		next = number
	}
	for next < len(said) && said[next].channel != replica.Ordered {
		next++
	}
	if number != next {
		return fmt.Errorf("message %d of player %d has come in place of %d", number, from.name, next)
	}
	h.ordered = number + 1
	return nil
}

func (p *player) heardFrom(q *player) *heard {
	if p.chat.heard[q] == nil {
		p.chat.heard[q] = &heard{had: map[int]bool{}}
	}
	return p.chat.heard[q]
}

// checkChat demands, in the calm, the messages of everyone who is still in a player's room.
func (r *run) checkChat(p *player) error {
	for _, q := range r.living() {
		if q != p && p.member(q).Space != 0 && q.member(p).Space != 0 {
			if err := p.hasHeard(q); err != nil {
				return err
			}
		}
	}
	return nil
}

// hasHeard demands every reliable remark that is due from a sender, of those made while it had this player for a peer.
func (p *player) hasHeard(from *player) error {
	owed, had := from.chat.owed[p.space], p.heardFrom(from).had
	for number := owed.first; number < min(owed.end, from.chat.due); number++ {
		if !had[number] && from.chat.said[number].channel != replica.Unreliable {
			return fmt.Errorf("it lacks message %d of player %d", number, from.name)
		}
	}
	return nil
}
