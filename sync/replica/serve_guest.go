package replica

import (
	"maps"
	"slices"
	"time"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// When an entity changes its way to us, one stream ends and another begins, on two links and so in either order. If the
// new one comes first, it stands by. If it comes second, the copy is adrift meanwhile, and the game notices neither.

const (
	// adriftFor covers a change of host. A copy of which nothing has come by then was hidden or despawned meanwhile.
	adriftFor = 5 * time.Second
	// hostPatience is how far apart two members may hear of a new host.
	hostPatience = 2 * time.Second
)

// moves is the copies that are between two streams.
type moves struct {
	// Several may stand by, since the host's link, its broadcast and the owner's link can all overlap.
	standby map[Entity][]*stream
	adrift  map[Entity]time.Duration // since when
}

// standby is the definition of a stream that stands by, with its newest values and their tick.
type standby struct {
	*definition
	tick int
	// earlier are values with events that the newest may no longer hold, and that the other stream may never bring.
	earlier []codec.Sample
}

// maxEarlier covers several seconds of events in every tick.
const maxEarlier = 512

// wait gives a stream that stands by newer values.
func (s *stream) wait(next codec.Sample) {
	w := s.waiting
	changes := slices.ContainsFunc(w.shape.rings, func(r ring) bool { return r.in(w.shape, w.value) != r.in(w.shape, next.Value) })
	if changes && len(w.earlier) < maxEarlier {
		bytes := footprint(w.value)
		w.earlier = append(w.earlier, codec.Sample{Tick: w.tick, Value: w.value})
		w.value = codec.Value{}
		s.bytes += bytes
		s.link.in.held.add(bytes, 0)
	}
	assign(&w.value, next.Value)
	w.tick = next.Tick
}

// sourceOf returns the owner for which a peer speaks, or nil if we do not know that, or do not take its word.
func (rc *receiver) sourceOf(l *link, s source) *link {
	if s.space == 0 && !l.broadcast {
		return l
	}
	i := slices.IndexFunc(rc.peers.links, func(owner *link) bool { return owner.Space == s.space })
	if i < 0 || rc.peers.links[i] == l || !rc.peers.hostsLately(l.Number) {
		return nil
	}
	return rc.peers.links[i]
}

func (rc *receiver) takeSource(l *link, coder *definitionCoder, in *wire.BitReader, tick int) {
	coder.readSource(in, tick)
	s := coder.source
	owner := rc.sourceOf(l, s)
	if in.Failed() || owner == nil || owner == l {
		return
	}
	rc.store.noteServed()
	l.in.serves = true
	owner.interval = s.interval
	if !owner.timeline.known || rc.clock.arrived-owner.timeline.observed > snapAt {
		owner.timeline.observe(rc.clock, s.present)
	}
	if s.leaving && !owner.leaving {
		rc.takeLeaving(owner)
	}
}

// vouches reports whether a peer is a host that serves us. It then tells us of the tokens that it has been told of.
func (l *link) vouches(ps *peers) bool { return l.in.serves && ps.hostsLately(l.Number) }

// vouch takes a serving host's word for the token of a definition.
func (rc *receiver) vouch(d *definition) {
	if !d.draft && d.terms != 0 && rc.peers.members.Accounts(rc.store.ownership(d.group), d.token, d.terms) {
		rc.tokens.confirm(d.group, d.token)
	}
}

// standsBy reports whether a new stream has to wait, because its copy follows another of the same owner.
func (rc *receiver) standsBy(s *stream, d *definition, tick int) bool {
	e := rc.store.byID[s.id]
	if e == nil || e.from == nil || e.from.link == s.link || e.from.token != s.token {
		return false
	}
	s.waiting = &standby{definition: d, tick: tick}
	rc.standby[s.id] = append(rc.standby[s.id], s)
	return true
}

// standDown takes a stream off the list of those that stand by.
func (rc *receiver) standDown(s *stream) {
	if s.waiting == nil {
		return
	}
	s.waiting = nil
	rc.standby[s.id] = slices.DeleteFunc(rc.standby[s.id], func(other *stream) bool { return other == s })
	if len(rc.standby[s.id]) == 0 {
		delete(rc.standby, s.id)
	}
}

// move takes a copy off a stream. It reports whether another was standing by.
func (rc *receiver) move(s *stream) bool {
	e := s.e
	if e == nil {
		return false
	}
	e.detach()
	for e.from == nil && len(rc.standby[s.id]) > 0 {
		next := rc.standby[s.id][0]
		newest := next.waiting
		rc.standDown(next)
		if next.owner == nil {
			continue
		}
		for _, sample := range newest.earlier {
			if sample.Tick > e.tick && e.shape.components == newest.shape.components {
				rc.copies.apply(e, sample)
			}
		}
		rc.followIfDue(next, newest.definition, newest.tick)
	}
	if e.from == nil {
		rc.adrift[e.id] = rc.clock.now
	}
	return e.from != nil
}

// takeOver has a copy follow a stream at once, if that stands by.
func (rc *receiver) takeOver(s *stream) {
	for e := rc.store.byID[s.id]; s.waiting != nil && e != nil && e.from != nil && e.from.token == s.token; {
		rc.move(e.from)
	}
}

func (rc *receiver) takeMoved(l *link, in *wire.BitReader) {
	s := l.in.stream(in.Uint(8))
	hidden := l.broadcast && slices.Contains(readSpaces(in), rc.peers.self.Space)
	if s == nil || in.Failed() {
		return
	}
	if !hidden || rc.standby[s.id] != nil { // it may have come into view again
		rc.move(s)
	}
	rc.dropStream(s, 0)
}

// expireAdrift gives up the copies that have been adrift for too long, and those of an owner that has gone.
func (rc *receiver) expireAdrift(gone *link) {
	if len(rc.adrift) == 0 {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(rc.adrift)) {
		switch e := rc.store.byID[id]; {
		case e == nil || e.from != nil || e.group.Role != authority.Copy:
		case e.group.link == gone || rc.clock.now-rc.adrift[id] > adriftFor:
			rc.lose(e)
		case e.group.Before(e.group.rejected): // the news of its handoff was lost with the host
			rc.lose(e)
		default:
			continue
		}
		delete(rc.adrift, id)
	}
}

// servedStreams yields the streams in which a peer sends us others' entities.
func (l *link) servedStreams(yield func(*stream) bool) {
	for _, s := range l.in.streams {
		if s != nil && s.served && !yield(s) {
			return
		}
	}
}

// reviewServed follows a change of the host or the peers. Only the host's streams of owners that we know count, and
// one that we have turned down for that is asked for again.
func (rc *receiver) reviewServed(gone *link) {
	for l := range rc.peers.inlets {
		for s := range l.servedStreams {
			owner := rc.sourceOf(l, source{space: s.token.Owner.Space})
			switch {
			case l.Number != rc.peers.host:
				rc.move(s)
				s.disown()
			case gone != nil && s.owner == gone:
				s.disown()
				if s.e != nil {
					rc.lose(s.e)
				}
			case s.owner == nil && owner != nil:
				l.in.held.shed.add(s.slot)
			}
		}
	}
}

// observeServed keeps an owner's timeline by the values that the host has passed on.
func (l *link) observeServed(ck *ticker, tick int) {
	if tick > l.servedTick {
		l.timeline.observe(ck, tick)
		l.servedTick, l.servedUntil = tick, ck.arrived+snapAt
	}
}

// observe keeps an owner's timeline by its own packets, unless the host's come too. Those are later, and must be drawn as well.
func (l *link) observe(ck *ticker, tick int) {
	if ck.arrived >= l.servedUntil {
		l.timeline.observe(ck, tick)
	}
}
