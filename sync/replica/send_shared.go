package replica

import "github.com/tandem/tandem/sync/replica/internal/codec"

// shared is the encoding of an entity that most receivers need: of its public fields, against the baselines of the first
// receiver to get them. Only a short one is kept, for an entity that is alone.
type shared struct {
	code     uint64
	acked    int32
	chosen   uint16 // 0 if there is none
	bits     uint8
	grounded bool
}

// share keeps an encoding in its entity's summary, if it is the first that qualifies.
func (s *summary) share(key encodingKey, code []byte, bits int) {
	if s.shared.chosen != 0 || key.chosen == 0 || !s.alone || key.flows != codec.Public || key.broadcast || bits > 64 {
		return
	}
	to := &s.shared
	to.acked = key.acked
	to.chosen = key.chosen
	to.bits = uint8(bits)
	to.grounded = key.grounded
	for i, b := range code {
		to.code |= uint64(b) << (8 * i & 63)
	}
}

// writeShared writes candidates for as long as their shared encodings suit the receiver and fit the open packet, and
// returns how many. It gives the same bits as prepare and write, in a fraction of the time.
func (pk *packer) writeShared(l *link, candidates []candidate, delivered uint32) (n int) {
	if pk.packet == nil || l.broadcast {
		return 0
	}
	summaries := pk.outbox.summaries.list
	tail := &pk.tail
	tick := int32(pk.clock.tick)
	grounded := pk.ground.Known()
	for ; n < len(candidates); n++ {
		s, v := &summaries[candidates[n].summary], candidates[n].view
		c, skipped := &s.shared, int(s.slot)-pk.previous-1
		if c.chosen == 0 || v.acked != c.acked || s.choose(v) != uint32(c.chosen) || c.grounded != grounded || int(s.controller) == l.Number ||
			v.defined > delivered || skipped < 0 || tail.Len()+int(c.bits)+maxAddress > pk.room {
			break
		}
		if skipped >= escape {
			skipped++
		}
		tail.Uint(skipped, 0)
		tail.Bits(uint32(c.code), min(uint(c.bits), 32))
		if c.bits > 32 {
			tail.Bits(uint32(c.code>>32), uint(c.bits)-32)
		}
		v.sent = tick
		v.tried = tick
		pk.previous = int(s.slot)
		l.out.openSlots.push(s.slot)
	}
	pk.count, pk.credited = pk.count+n, pk.credited+n
	pk.stats.Records += uint64(n)
	return n
}
