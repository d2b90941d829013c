package directory

import (
	"cmp"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// aliveFor is two of an idle router's refreshes, and their retries.
	aliveFor = 4 * time.Second
	// goneAfter is twice the outage that a match waits out by default. A member
	// that is silent for longer is no contact, but keeps its entry.
	goneAfter = 10 * time.Second
)

// silence is how long ago a member was last heard. Registering counts, as a new
// ticket takes a moment to bind.
func (d *registry) silence(now time.Duration, c *Client) time.Duration {
	return now - max(c.spoke, d.relay.Heard(c.ticket.Session))
}

func (d *registry) alive(now time.Duration, c *Client) bool {
	return c.statement != nil && d.silence(now, c) < aliveFor
}

// inhabited reports whether any member of a room is alive.
func (d *registry) inhabited(now time.Duration, r *room) bool {
	for _, c := range r.entries {
		if d.alive(now, c) {
			return true
		}
	}
	return false
}

// holders returns the members of the lineage that has the code.
func (r *room) holders() (members []*Client) {
	for _, c := range r.entries {
		if c.statement != nil && c.statement.Claim.Lineage == r.holder {
			members = append(members, c)
		}
	}
	return members
}

// vacant reports whether the code is there for the taking.
func (d *registry) vacant(now time.Duration, r *room) bool {
	return !slices.ContainsFunc(r.holders(), func(c *Client) bool { return d.alive(now, c) })
}

// contend gives a vacant code to a lineage that has just registered. Those who had
// it are expelled, so that if they come back they register, and are told.
func (d *registry) contend(now time.Duration, r *room, lineage uint32) {
	if lineage == r.holder || !d.vacant(now, r) {
		return
	}
	for _, c := range r.inOrder() {
		if c.statement != nil && c.statement.Claim.Lineage == r.holder {
			d.expel(now, c)
		}
	}
	r.holder = lineage
}

// contacts chooses the members at which a joiner should knock, the best first.
func (d *registry) contacts(now time.Duration, r *room, joiner wire.Identity) ([]*Client, error) {
	if d.vacant(now, r) && d.inhabited(now, r) { // by one who is about to take the code
		return nil, signalling.ErrNoHost
	}
	contacts := slices.DeleteFunc(r.holders(), func(c *Client) bool { return d.silence(now, c) >= goneAfter })
	if len(contacts) == 0 {
		return nil, signalling.ErrNoRoom
	}
	// One with the joiner's identity is most likely the joiner, before it crashed.
	// If not, it is a contact only so that it can refuse a second peer of its identity.
	same := func(c *Client) bool { return c.identity == joiner }
	if others := slices.DeleteFunc(slices.Clone(contacts), same); len(others) > 0 {
		contacts = others
	}
	slices.SortFunc(contacts, func(a, b *Client) int {
		x, y := a.statement.Claim, b.statement.Claim
		return cmp.Or(trueFirst(d.alive(now, a), d.alive(now, b)), trueFirst(x.Host, y.Host),
			cmp.Compare(y.Term, x.Term), cmp.Compare(b.order, a.order))
	})
	return contacts[:min(len(contacts), signalling.MaxContacts)], nil
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
