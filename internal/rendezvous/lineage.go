package rendezvous

import (
	"cmp"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/wire"
)

const (
	// aliveFor is two of an idle router's refreshes, and their retries.
	aliveFor = 4 * time.Second
	// goneAfter is twice the outage that a match waits out by default. A member
	// that is silent for longer is no door, but keeps its entry.
	goneAfter = 10 * time.Second
)

// silence is how long ago a member was last heard. Registering counts, as a new
// ticket takes a moment to bind.
func (d *directory) silence(now time.Duration, v *visitor) time.Duration {
	return now - max(v.spoke, d.relay.Heard(v.ticket.Session))
}

func (d *directory) alive(now time.Duration, v *visitor) bool {
	return v.statement != nil && d.silence(now, v) < aliveFor
}

// inhabited reports whether any member of a room is alive.
func (d *directory) inhabited(now time.Duration, r *room) bool {
	for _, v := range r.entries {
		if d.alive(now, v) {
			return true
		}
	}
	return false
}

// holders returns the members of the lineage that has the code.
func (r *room) holders() (members []*visitor) {
	for _, v := range r.entries {
		if v.statement != nil && v.statement.Claim.Lineage == r.holder {
			members = append(members, v)
		}
	}
	return members
}

// vacant reports whether the code is there for the taking.
func (d *directory) vacant(now time.Duration, r *room) bool {
	return !slices.ContainsFunc(r.holders(), func(v *visitor) bool { return d.alive(now, v) })
}

// contend gives a vacant code to a lineage that has just registered. Those who had
// it are expelled, so that if they come back they register, and are told.
func (d *directory) contend(now time.Duration, r *room, lineage uint32) {
	if lineage == r.holder || !d.vacant(now, r) {
		return
	}
	for _, v := range r.holders() {
		d.expel(v)
	}
	r.holder = lineage
}

// doors chooses the members at which a joiner should knock, the best first.
func (d *directory) doors(now time.Duration, r *room, joiner wire.Identity) ([]*visitor, error) {
	if d.vacant(now, r) && d.inhabited(now, r) { // by one who is about to take the code
		return nil, ErrNoHost
	}
	doors := slices.DeleteFunc(r.holders(), func(v *visitor) bool { return d.silence(now, v) >= goneAfter })
	if len(doors) == 0 {
		return nil, ErrNoRoom
	}
	// One with the joiner's identity is most likely the joiner, before it crashed.
	// If not, it is a door only so that it can refuse its twin.
	twin := func(v *visitor) bool { return v.identity == joiner }
	if others := slices.DeleteFunc(slices.Clone(doors), twin); len(others) > 0 {
		doors = others
	}
	slices.SortFunc(doors, func(a, b *visitor) int {
		x, y := a.statement.Claim, b.statement.Claim
		return cmp.Or(trueFirst(d.alive(now, a), d.alive(now, b)), trueFirst(x.Host, y.Host),
			cmp.Compare(y.Term, x.Term), cmp.Compare(b.order, a.order))
	})
	return doors[:min(len(doors), maxDoors)], nil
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
