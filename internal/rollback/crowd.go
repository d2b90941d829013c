package rollback

import "time"

// crowdBytes is the longest backlog of one spectator that is made up in the packets for all.
const crowdBytes = MaxPacket / 2

// crowd is the spectators that keep up. The host sends them all the same packets, as if to one remote
// that is as far behind as the last of them.
type crowd struct {
	remote
	peers []int
}

// wantsOwnPackets reports whether we follow, and need more than the crowd's packets have: echoes, to measure the
// round trip. Only a spectator can make do with its first measurement.
func (m *match) wantsOwnPackets() bool {
	return !m.present && (!m.spectate || m.host == nil || !m.host.ping.Known())
}

// inCrowd reports whether the crowd's packets will do for r.
func (s *outbound) inCrowd(now time.Duration, r *remote) bool {
	switch {
	case r.present || !r.known || r.wantsOwn || !s.hosting() || s.writer.sendAll == nil:
		return false
	case s.tickOnly:
		return true
	}
	if _, owed := r.check.detail(&s.audit); owed || r.bare || now-r.heard >= feedFor || s.lost(r) {
		return false
	}
	return !s.needsAll(r) || s.ledger.reach(r.settled, s.Stable(), crowdBytes) == r.settled
}

// gatherCrowd decides anew who is in the crowd if a packet for it is due, and reports whether one is to be sent.
func (s *outbound) gatherCrowd(now time.Duration) bool {
	c := &s.crowd
	if len(s.view.Followers) == 0 || now-c.sent < feedEvery {
		return false
	}
	c.peers, c.sent = c.peers[:0], now
	c.known, c.version, c.settled, c.gap = true, s.view.Version, unreserved, false
	for _, r := range s.remotes {
		r.inCrowd = s.inCrowd(now, r)
		if r.inCrowd {
			c.peers = append(c.peers, r.peer)
			c.settled = min(c.settled, r.settled)
			c.gap = c.gap || s.needsAll(r)
		}
	}
	return len(c.peers) > 0
}
