package replica

import (
	"slices"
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
	rc.behind = append(rc.behind, s)
	switch {
	case s.terms != 0: // tokens.miss asks the owner
	case old == nil || !old.behind:
		s.link.in.held.shed.add(s.slot)
	case s.served:
		// The host has nothing newer. Only the owner knows whether the entity is at rest, or the host lags.
		s.renewAt = rc.clock.now
	}
}

// stopAsking follows the end of a stream.
func (rc *receiver) stopAsking(s *stream) {
	if s.behind {
		rc.behind = slices.DeleteFunc(rc.behind, func(other *stream) bool { return other == s })
	}
}

// writeRenewals asks an owner to define again those of its entities whose streams are behind.
func (rc *receiver) writeRenewals(out *wire.BitWriter, l *link) {
	for _, s := range rc.behind {
		if s.owner == l && s.renewAt <= rc.clock.now && out.Len() < batchBits {
			s.renewAt = rc.clock.now + renewEvery
			out.Uint(opRenew, 0)
			tokenwire.WriteName(out, s.id)
		}
	}
}

// takeRenew defines one of our entities again, and so with the present tick, on each of its ways to a peer.
func (df *definer) takeRenew(l *link, in *wire.BitReader) {
	e := df.store.byID[tokenwire.ReadName[Entity](in)]
	if in.Failed() || e == nil || !e.ours() || e.group.Role != authority.Owner {
		return
	}
	df.outbox.defineAgain(l, e)
	df.outbox.defineAgain(df.outbox.server, e)
	if l.subscriber.inCrowd() {
		df.outbox.defineAgain(df.peers.crowd, e)
	}
}
