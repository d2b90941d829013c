package links

import (
	"slices"
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
)

const (
	// quietAfter lets a new link find its direct path before it may fall quiet, and spans the gaps in a conversation.
	quietAfter = 3 * time.Second
	// maxHeld is how many payloads wait for a link's keys. The World repeats what is dropped beyond them.
	maxHeld = 8
)

// use is what our game has made of a link.
type use struct {
	used  time.Duration // when it last sent on it, or a stream opened
	keyed bool          // the router can seal for it
	held  []payload     // until then
}

type payload struct {
	channel path.Channel
	bytes   []byte
}

// Send sends a payload of the game's or its World's. If there is no link yet, it dials, and the payload waits.
func (t *Table) Send(now time.Duration, member *roster.Member, channel path.Channel, b []byte) {
	l := t.links[member.ID]
	if !l.busy && l.quiet && now-l.used >= quietAfter {
		l.next = now // the other end does not know that it should dial
	}
	l.used = now
	switch {
	case !l.keyed:
		t.Dial(now, member)
		if len(l.held) < maxHeld {
			l.held = append(l.held, payload{channel, slices.Clone(b)})
		}
	case channel == control.EntityChannel:
		t.Router.SendPaced(now, member.ID, channel, b)
	default:
		t.Router.Send(now, member.ID, channel, b)
	}
}

// MailRoom is how many bytes of the World's a link has room for. One that has yet to be made takes what it can hold.
func (t *Table) MailRoom(now time.Duration, id wire.ID) int {
	if l := t.links[id]; !l.keyed {
		return min(maxHeld-len(l.held), 1) * wire.MaxPayload
	}
	return t.Router.Room(now, id, control.EntityChannel)
}

// sendHeld follows the coming of a link's keys.
func (t *Table) sendHeld(now time.Duration, id wire.ID) {
	l := t.links[id]
	if l == nil {
		return
	}
	held := l.held
	l.keyed, l.held = true, nil
	for _, p := range held {
		t.Send(now, t.Room.Member(id), p.channel, p.bytes)
	}
}
