package directory

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
)

// A seeker repeats its Seek every so often, and is told whether it has a group. In a cluster each
// queue is kept by the node that its name hashes to.

const (
	// decideWithin is how long a group has to accept, and hostWithin its host to open a room.
	decideWithin, hostWithin = 15 * time.Second, 10 * time.Second
	// A seeker that has not asked for seekerLife is left out.
	seekerLife = 2 * time.Second
	// Two seekers may be matched if they are nearEnough, and further by widening for each second
	// that the first has waited.
	nearEnough, widening = 60 * time.Millisecond, 60 * time.Millisecond
	// maxCompared bounds the work of one queue's round, and maxShunned a seeker's memory of declined groups.
	maxCompared, maxShunned = 512, 64
	maxGroup, maxTrips      = 64, 16
	farAway                 = 2 * time.Second
	// roundEffort bounds the comparisons in a round of all queues, for which the relay waits. It is
	// about what one full queue of pairs takes.
	roundEffort = maxCompared * maxCompared / 4
)

type queueName struct {
	game, tags string
	players    int
}

// seeker is a client that waits for a quick match.
type seeker struct {
	*Client
	queue        queueName
	trip         int
	trips        []nodeTrip // in the order of their nodes
	since, asked time.Duration
	shunned      []wire.Identity
	group        *proposal
	accepted     bool
}

// nodeTrip has a hash for the node's name, so that a stranger's long names cost no more to compare.
type nodeTrip struct {
	node uint64
	trip int
}

// proposal is a group of seekers that has been offered a match.
type proposal struct {
	number   uint64
	members  []*seeker // the host first
	deadline time.Duration
	agreed   bool
	code     code.Code
}

// queues have their seekers in the order of their coming.
type queues map[queueName][]*seeker

func (q queues) hear(now time.Duration, c *Client, name queueName, m signalling.Seek) signalling.Seeking {
	if c.seeker == nil || c.seeker.queue != name {
		q.leave(c)
		c.seeker = &seeker{Client: c, queue: name, since: now}
		q[name] = append(q[name], c.seeker)
	}
	s := c.seeker
	s.asked, s.trip, s.trips = now, m.Trip, s.trips[:0]
	for node, trip := range m.Trips {
		s.trips = append(s.trips, nodeTrip{xxhash.Sum64String(node), trip})
	}
	slices.SortFunc(s.trips, func(a, b nodeTrip) int { return cmp.Compare(a.node, b.node) })
	if p := s.group; p != nil && m.Decline == p.number && !p.agreed {
		for _, other := range p.members {
			s.shunned = append(s.shunned[max(0, len(s.shunned)+1-maxShunned):], other.identity)
		}
		p.disband()
	}
	p := s.group
	if p == nil {
		return signalling.Seeking{}
	}
	s.accepted = s.accepted || m.Accept == p.number
	if !p.agreed && !slices.ContainsFunc(p.members, func(x *seeker) bool { return !x.accepted }) {
		p.agreed, p.deadline = true, now+hostWithin
	}
	hosts := p.agreed && s == p.members[0]
	if hosts && p.code == 0 {
		p.code = m.Code
	}
	return signalling.Seeking{Offer: p.number, Distance: int(s.furthest(p.members).Milliseconds()), Host: hosts, Code: p.code}
}

func (p *proposal) disband() {
	for _, s := range p.members {
		s.group, s.accepted = nil, false
	}
}

// leave takes c out of its queue. Its group goes back to waiting, unless it has its room.
func (q queues) leave(c *Client) {
	s := c.seeker
	c.seeker = nil
	if s == nil {
		return
	}
	if s.group != nil && s.group.code == 0 {
		s.group.disband()
	}
	q[s.queue] = slices.DeleteFunc(q[s.queue], func(x *seeker) bool { return x == s })
	if len(q[s.queue]) == 0 {
		delete(q, s.queue)
	}
}

// distance is at most what two seekers would have by the best relay. Those on one network have none.
func (s *seeker) distance(other *seeker) time.Duration {
	if network(s.source) == network(other.source) && !s.source.Addr().IsLoopback() {
		return 0
	}
	least := farAway
	if s.trip != 0 && other.trip != 0 {
		least = min(least, byWayOf(s.trip, other.trip))
	}
	theirs := other.trips
	for _, ours := range s.trips {
		for len(theirs) > 0 && theirs[0].node < ours.node {
			theirs = theirs[1:]
		}
		if len(theirs) > 0 && theirs[0].node == ours.node {
			least = min(least, byWayOf(ours.trip, theirs[0].trip))
		}
	}
	return least
}

// byWayOf adds two seekers' round trips to one node, which may be any numbers.
func byWayOf(ours, theirs int) time.Duration {
	if min(ours, theirs) < 0 || max(ours, theirs) >= int(farAway.Milliseconds()) {
		return farAway
	}
	return time.Duration(ours+theirs) * time.Millisecond
}

func network(source netip.Prefix) netip.Prefix {
	bits := 24
	if source.Addr().Is6() {
		bits = 48
	}
	wider, _ := source.Addr().Prefix(bits) // the length is in range
	return wider
}

func (s *seeker) furthest(group []*seeker) (d time.Duration) {
	for _, other := range group {
		if other != s {
			d = max(d, s.distance(other))
		}
	}
	return d
}

func (s *seeker) suits(other *seeker) bool {
	return s.identity != other.identity && !slices.Contains(s.shunned, other.identity) && !slices.Contains(other.shunned, s.identity)
}

// match forms the groups that it can, for those who have waited longest first. The queues
// come in a new order each time, so those that the effort does not reach soon have their turn.
func (q queues) match(now time.Duration) {
	effort := 0
	for name, queue := range q {
		var free []*seeker
		// Seekers of one identity never suit each other, so enough of them would keep everyone else from being compared.
		seen := map[wire.Identity]bool{}
		for _, s := range queue {
			switch p := s.group; {
			case p == nil || p.code != 0:
			case now >= p.deadline:
				p.expire()
			case !p.agreed && now-s.asked > seekerLife:
				// It may only have stalled, and the others have had no time to answer, so nobody is to blame.
				p.disband()
			}
			if s.group == nil && now-s.asked <= seekerLife && len(free) < maxCompared && !seen[s.identity] {
				free = append(free, s)
				seen[s.identity] = true
			}
		}
		for i, s := range free {
			if s.group == nil && effort < roundEffort && len(free)-i >= name.players {
				effort += s.gather(now, free[i+1:], name.players)
			}
		}
	}
}

// expire disbands a group. Those who were waiting for others are not put with them again.
func (p *proposal) expire() {
	for i, s := range p.members {
		for _, other := range p.members {
			if late := !s.accepted || p.agreed && i == 0; late && other != s && len(other.shunned) < maxShunned {
				other.shunned = append(other.shunned, s.identity)
			}
		}
	}
	p.disband()
}

// gather forms a group around s if it can, and returns about how many pairs it has compared.
func (s *seeker) gather(now time.Duration, others []*seeker, players int) (effort int) {
	type neighbour struct {
		*seeker
		distance time.Duration
	}
	reach := nearEnough + time.Duration(float64(widening)*(now-s.since).Seconds())
	var near []neighbour
	for _, other := range others {
		if other.group != nil {
			continue
		}
		effort++
		if d := s.distance(other); d <= reach {
			near = append(near, neighbour{other, d})
		}
	}
	slices.SortStableFunc(near, func(a, b neighbour) int { return cmp.Compare(a.distance, b.distance) })
	group := []*seeker{s}
	for _, n := range near {
		if len(group) == players {
			break
		}
		effort += len(group)
		if !slices.ContainsFunc(group, func(x *seeker) bool { return !x.suits(n.seeker) }) && n.furthest(group) <= reach {
			group = append(group, n.seeker)
		}
	}
	if len(group) < players {
		return effort
	}
	members := slices.SortedStableFunc(slices.Values(group), func(a, b *seeker) int { return cmp.Compare(a.furthest(group), b.furthest(group)) })
	// The time tells this group from the others that its members have been in.
	p := &proposal{number: uint64(now/time.Microsecond) + 1, members: members, deadline: now + decideWithin}
	for _, member := range members {
		member.group = p
	}
	return effort + players*players
}
