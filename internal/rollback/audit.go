package rollback

import (
	"fmt"

	"github.com/tandem/tandem/internal/wire"
)

// Peers compare confirmed states in two stages. At each checkpoint they send one
// digest of the checksums since the checkpoint before. Only if two digests differ
// do they exchange the checksums themselves, to find the first frame.
const (
	digestCopies = 2  // packets that carry each digest
	maxDetail    = 64 // checksums in one exchange
)

// audit keeps the checksums of our own states.
type audit struct {
	sums   [history]uint32 // 0 for a frame that was not saved
	muted  bool            // they are known to be wrong
	since  int             // the first frame that has one
	final  int             // the newest frame whose checksum can no longer change
	newest int             // the last frame that has one, final or not
	owed   []int           // frames that the game was asked to save and has not reported
	store  []int           // backs owed
}

// crossCheck compares our checksums with one peer's.
type crossCheck struct {
	sent, copies int // the newest checkpoint that we sent, and how often
	theirs       int // a checkpoint that it sent and we have not reached, or 0
	digest       uint32
	agreed       int  // the newest checkpoint with equal digests
	differs      int  // the first with different ones, or 0
	asked        bool // it wants our checksums up to differs
	reported     bool
	last         Digest // that it sent
}

func (a *audit) expect(requests []Request) {
	a.store = a.store[:0]
	for i := range requests {
		if requests[i].Do == DoSave {
			a.store = append(a.store, requests[i].Frame)
		}
	}
	a.owed = a.store
}

// Owed lists the frames whose checksums Saved must be given before the next Advance.
func (s *Session) Owed() []int { return s.audit.owed }

// Saved reports the checksum of a state that the last Advance asked to save.
// Call it once for each DoSave, in order.
func (s *Session) Saved(frame int, checksum uint64) error {
	a := &s.audit
	if len(a.owed) == 0 {
		return fmt.Errorf("%w: got a checksum for frame %d, and no save is unanswered", ErrUsage, frame)
	}
	if frame != a.owed[0] {
		return fmt.Errorf("%w: got a checksum for frame %d, and the next save is frame %d", ErrUsage, frame, a.owed[0])
	}
	a.owed = a.owed[1:]
	a.newest = max(a.newest, frame)
	a.sums[frame%history] = Fold(checksum)
	return nil
}

// Checksum returns that of a confirmed state, folded. If there is none, later says whether there will be.
func (s *Session) Checksum(frame int) (sum uint32, ok, later bool) {
	a := &s.audit
	return a.sum(frame), a.holds(frame, 1) && s.Loaded(), frame > min(a.final, a.newest) && frame >= a.since && !a.muted
}

// Mute stops or resumes the comparing of our checksums with the others'. Loading another peer's state resumes it.
func (s *Session) Mute(muted bool) { s.audit.muted = muted }

// HostDigest is the last that the host has sent, even while we are muted. Its Frame is 0 for none.
func (s *Session) HostDigest() Digest {
	if s.host == nil {
		return Digest{}
	}
	return s.host.check.last
}

func (a *audit) sum(frame int) uint32 { return a.sums[frame&(history-1)] }

func (a *audit) digest(frame int) uint32 { return DigestOf(frame, a.sum).Value }

// holds reports whether we have the final checksums of the n frames up to this one.
func (a *audit) holds(frame, n int) bool {
	return !a.muted && frame <= a.final && frame-n+1 >= max(a.since, a.newest+1-history)
}

// hasDigest reports whether a checkpoint's digest may go in a packet with this base.
func (a *audit) hasDigest(frame, base int) bool { return frame <= base && a.holds(frame, Checkpoint+1) }

// auditConfirmed takes up what the last Advance confirmed. It runs a call later,
// when the game has replayed those frames and reported their checksums.
func (s *Session) auditConfirmed() {
	s.audit.final = s.timeline.confirmed
	for _, r := range s.remotes {
		r.check.compare(&s.audit)
	}
}

func (c *crossCheck) compare(a *audit) {
	if c.theirs == 0 || c.theirs > a.final {
		return
	}
	if !c.reported && c.differs+history-maxDetail <= a.newest {
		// Its checksums are about to go, and the peer's have not come. A newer checkpoint takes its place.
		c.differs, c.asked = 0, false
	}
	if c.differs == 0 && a.holds(c.theirs, Checkpoint+1) {
		if a.digest(c.theirs) == c.digest {
			c.agreed = max(c.agreed, c.theirs)
		} else {
			c.differs = c.theirs
		}
	}
	c.theirs = 0
}

// writeDigest writes:
//
//	present      1 bit
//	checkpoint   Int(1), in checkpoints before the packet's base
//	digest       32 bits
func (c *crossCheck) writeDigest(w *wire.BitWriter, a *audit, base int) {
	if newest := a.final / Checkpoint * Checkpoint; c.sent != newest {
		c.sent, c.copies = newest, 0
	}
	if w.Bool(c.copies < digestCopies && a.hasDigest(c.sent, base)) {
		c.copies++
		w.Int(base/Checkpoint-c.sent/Checkpoint, 1)
		w.Bits(a.digest(c.sent), 32)
	}
}

func (c *crossCheck) readDigest(r *wire.BitReader, a *audit, base int, current bool) {
	if !r.Bool() {
		return
	}
	frame, digest := (base/Checkpoint-r.Int(1))*Checkpoint, r.Bits(32)
	if r.Failed() || !current || frame <= 0 {
		return
	}
	c.last = Digest{Frame: frame, Value: digest}
	// An older digest that still waits for us is kept, or a peer that is always
	// a checkpoint ahead would never be checked.
	if c.theirs == 0 && frame <= a.final+history {
		c.theirs, c.digest = frame, digest
		c.compare(a)
	}
}

// detail returns how many checksums the peer is to be sent, if any.
func (c *crossCheck) detail(a *audit) (count int, owed bool) {
	count = min(max(c.differs-c.agreed, Checkpoint)+1, c.differs-a.since+1, maxDetail)
	return count, c.differs > 0 && (c.asked || !c.reported) && a.holds(c.differs, count)
}

// writeDetail writes:
//
//	present     1 bit
//	ask         1 bit: send yours
//	last frame  Int(4), before the packet's base
//	count       Uint(4)
//	checksums   32 bits each, oldest first
func (c *crossCheck) writeDetail(w *wire.BitWriter, a *audit, base int) {
	count, owed := c.detail(a)
	if !w.Bool(owed) {
		return
	}
	c.asked = false
	w.Bool(!c.reported)
	w.Int(base-c.differs, 4)
	w.Uint(count, 4)
	for f := c.differs - count + 1; f <= c.differs; f++ {
		w.Bits(a.sum(f), 32)
	}
}

// readDetail returns the first frame that differs, the one time that it is news.
func (c *crossCheck) readDetail(r *wire.BitReader, a *audit, base int, current bool) (frame int, found bool) {
	if !r.Bool() {
		return 0, false
	}
	ask := r.Bool()
	last := base - r.Int(4)
	count := r.Uint(4)
	if count > maxDetail {
		r.Fail()
		return 0, false
	}
	// Either side may have begun from a state, and lack the frames before it.
	for f := last - count + 1; f <= last; f++ {
		if theirs := r.Bits(32); !found && a.holds(f, 1) && a.sum(f) != theirs {
			frame, found = f, true
		}
	}
	if r.Failed() || !current || !found {
		return 0, false
	}
	if c.differs == 0 || ask {
		c.differs = (frame + Checkpoint - 1) / Checkpoint * Checkpoint
	}
	found = !c.reported
	c.asked, c.reported = ask, true
	return frame, found
}
