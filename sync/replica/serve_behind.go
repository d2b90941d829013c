package replica

import (
	"time"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/internal/tokenwire"
	"github.com/tandem/tandem/internal/wire"
)

// One way to us may lag behind another, and define an entity with older values than our copy had when it went. Such a
// stream is turned down. It may be there to stay, so we ask for definitions until one is new enough or the stream ends.

// renewEvery is how long we wait for a newer definition before we ask the owner. One question may not do, since a host
// that hears of new viewers at the same time passes no definition on to the old ones.
const renewEvery = time.Second

// maxRenewals bounds the definitions that one peer can ask for in each renewEvery, since a host passes them on to all.
// An honest one asks for the rest again.
const maxRenewals = 256

// renewals is what a link has to do with streams that are behind.
type renewals struct {
	wanted  []*stream // of its entities
	granted int       // of those that it has asked for, since
	since   time.Duration
}

// isBehind reports whether a definition, whose values are of this tick, would bring a copy back with older ones.
func (rc *receiver) isBehind(d *definition, tick int) bool {
	if rc.store.byID[d.id] != nil {
		return false
	}
	if rc.store.byID[d.parent] == nil && rc.store.lastSeen.has(d.parent) {
		return true // its parent has been turned down
	}
	seen := rc.store.lastSeen.at(d.id)
	return seen.epoch == d.token.Epoch && tick < seen.tick
}

// askAgain turns down a stream that is behind. old is the one that it replaces, or nil.
func (rc *receiver) askAgain(s, old *stream) {
	s.behind, s.renewAt = true, rc.clock.now+renewEvery
	if s.owner != nil {
		r := &s.owner.in.renewals
		s.wantedAt, r.wanted = len(r.wanted), append(r.wanted, s)
	}
	switch {
	case s.terms != 0: // tokens.miss asks the owner
	case old == nil || !old.behind:
		s.link.in.held.shed.add(s.slot)
	case s.served:
		// The host has nothing newer. Only the owner knows whether the entity is at rest, or the host lags.
		s.renewAt = rc.clock.now
	}
}

// forget stops asking for a stream that is behind.
func (r *renewals) forget(s *stream) {
	last := len(r.wanted) - 1
	r.wanted[last].wantedAt = s.wantedAt
	r.wanted[s.wantedAt], r.wanted[last] = r.wanted[last], nil
	r.wanted = r.wanted[:last]
}

// grant reports whether the link may have another definition.
func (r *renewals) grant(now time.Duration) bool {
	if now-r.since >= renewEvery {
		r.granted, r.since = 0, now
	}
	r.granted++
	return r.granted <= maxRenewals
}

// writeRenewals asks an owner to define again those of its entities whose streams are behind.
func (rc *receiver) writeRenewals(out *wire.BitWriter, l *link) {
	for _, s := range l.in.renewals.wanted {
		if s.renewAt <= rc.clock.now && out.Len() < batchBits {
			s.renewAt = rc.clock.now + renewEvery
			out.Uint(opRenew, 0)
			tokenwire.WriteName(out, s.id)
		}
	}
}

// takeRenew defines one of our entities again, and so with the present tick, on each of its ways to a peer.
func (df *definer) takeRenew(l *link, in *wire.BitReader) {
	e := df.store.byID[tokenwire.ReadName[Entity](in)]
	if in.Failed() || e == nil || !e.ours() || e.group.Role != authority.Owner || !df.outbox.sees(l, e.group) || !l.in.renewals.grant(df.clock.now) {
		return
	}
	df.outbox.defineAgain(l, e)
	df.outbox.defineAgain(df.outbox.server, e)
	if l.subscriber.inCrowd() {
		df.outbox.defineAgain(df.peers.crowd, e)
	}
}
