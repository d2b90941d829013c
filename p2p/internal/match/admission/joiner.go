// Package admission gets a peer into a room. A [Joiner] asks the members that the node has named. Each member's
// [Gate] checks it and sends it on to the host, whose gate proposes it to the roster and then welcomes it.
// The [Entry] holds the room's key, and says what the node should know so that joiners find us.
package admission

import (
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/links"
)

const (
	// nextContactAfter is how long one member has to answer before the next is tried too.
	nextContactAfter = 600 * time.Millisecond
	// silenceLimit is how long a room may say nothing at all, for an error within 5 s.
	silenceLimit = 4 * time.Second
	// joinTimeout leaves room for an election, or for the host's game to decide.
	joinTimeout = 20 * time.Second
	maxContacts = 2 * rollback.MaxSeats
)

// Joiner is our own side, until a host has welcomed us.
type Joiner struct {
	self     wire.ID
	hello    control.Hello
	out      *control.Sender
	keyShare func(to wire.ID) []byte

	waiting  []signalling.Contact
	tried    []*attempt
	began    time.Duration
	nextTry  time.Duration
	answered bool
}

type attempt struct {
	signalling.Contact
	links.Dialer
	greeted time.Duration
}

// NewJoiner will try these members, the likeliest host first.
func NewJoiner(now time.Duration, self wire.ID, hello control.Hello, contacts []signalling.Contact, out *control.Sender, keyShare func(wire.ID) []byte) *Joiner {
	return &Joiner{self: self, hello: hello, out: out, keyShare: keyShare, waiting: contacts, began: now, nextTry: now}
}

// Tick dials and greets, and fails once it has waited too long.
func (j *Joiner) Tick(now time.Duration) error {
	if waited := now - j.began; waited >= joinTimeout || !j.answered && waited >= silenceLimit {
		return fmt.Errorf("%w from the room's host in %v; if it has gone, ask for a new code", control.ErrUnreachable, waited.Round(time.Second))
	}
	if len(j.waiting) > 0 && now >= j.nextTry {
		j.try(j.waiting[0])
		j.waiting, j.nextTry = j.waiting[1:], now+nextContactAfter
	}
	for _, a := range j.tried {
		if a.Due(now) {
			j.out.Streams.Dial(a.ID, a.Identity)
		}
		// Asking again finds a host that has been elected meanwhile.
		if a.Connected && now-a.greeted >= time.Second {
			j.Connected(now, a.ID)
		}
	}
	return nil
}

func (j *Joiner) try(c signalling.Contact) {
	if j.find(c.ID) == nil && len(j.tried) < maxContacts && c.ID != wire.Node && c.ID != j.self && c.Identity != (wire.Identity{}) {
		j.tried = append(j.tried, &attempt{Contact: c})
	}
}

func (j *Joiner) find(id wire.ID) *attempt {
	if i := slices.IndexFunc(j.tried, func(a *attempt) bool { return a.ID == id }); i >= 0 {
		return j.tried[i]
	}
	return nil
}

// Tried lists the members that we have dialled.
func (j *Joiner) Tried() (ids []wire.ID) {
	for _, a := range j.tried {
		ids = append(ids, a.ID)
	}
	return ids
}

// Expects reports whether a connection is from one of those.
func (j *Joiner) Expects(id wire.ID, identity wire.Identity) bool {
	a := j.find(id)
	return a != nil && a.Identity == identity
}

// Connected greets a member that Expects has allowed.
func (j *Joiner) Connected(now time.Duration, id wire.ID) {
	a, hello := j.find(id), j.hello
	a.Connected, a.greeted = true, now
	hello.Keys = j.keyShare(id)
	j.out.Post(id, control.Message{Hello: &hello})
}

// Disconnected has a member dialled again.
func (j *Joiner) Disconnected(now time.Duration, id wire.ID) {
	if a := j.find(id); a != nil {
		a.Closed(now + links.RedialAfter)
	}
}

// Receive takes a member's answer. It returns a welcome, or why none will come, or neither.
func (j *Joiner) Receive(now time.Duration, from wire.ID, msg control.Message) (*control.Welcome, error) {
	if j.find(from) == nil {
		return nil, nil
	}
	j.answered = true
	switch {
	case msg.Redirect != nil:
		j.try(*msg.Redirect)
		return nil, j.Tick(now)
	case msg.Refusal != nil:
		return nil, msg.Refusal.Explain(j.hello)
	}
	return msg.Welcome, nil
}
