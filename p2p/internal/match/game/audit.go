package game

import (
	"fmt"
	"slices"

	"github.com/tandem/tandem/internal/rollback"
)

// Audit compares the checksums of a spectator's game with the digests that the host sent a delay ago.
type Audit struct {
	sums    [512]uint32 // by frame; 0 for one that was not saved
	since   int         // the first frame that has one
	last    checksum
	owed    []int
	digests []rollback.Digest // of checkpoints that the game has yet to reach
	muted   bool              // a difference has been found, and no state has been loaded since
}

// expect takes a tick's requests, and the host's last digest at that time.
func (a *Audit) expect(requests []rollback.Request, digest rollback.Digest) {
	for i := range requests {
		switch r := &requests[i]; r.Do {
		case rollback.DoLoad:
			*a = Audit{since: r.Frame + 1}
		case rollback.DoSave:
			a.owed = append(a.owed, r.Frame)
		}
	}
	const most = 64 // far more than a follower is behind the host
	if digest.Frame > 0 && len(a.digests) < most && !slices.Contains(a.digests, digest) {
		a.digests = append(a.digests, digest)
	}
}

// Owed lists the frames that Saved has yet to be given.
func (a *Audit) Owed() []int { return a.owed }

// Saved takes the checksum of a state that the game was asked to save.
func (a *Audit) Saved(frame int, sum uint64) error {
	if len(a.owed) == 0 || a.owed[0] != frame {
		return fmt.Errorf("%w: got a checksum for frame %d, and the saves to answer are %v", rollback.ErrUsage, frame, a.owed)
	}
	a.owed, a.last = a.owed[1:], checksum{true, frame, rollback.Fold(sum)}
	a.sums[frame%len(a.sums)] = a.last.sum
	return nil
}

// Check returns the first checkpoint at which the game differs from the host, the one time that it is news.
func (a *Audit) Check() (frame int, differs bool) {
	a.digests = slices.DeleteFunc(a.digests, func(theirs rollback.Digest) bool {
		if theirs.Frame > a.last.frame {
			return false
		}
		known := !a.muted && theirs.Frame-rollback.Checkpoint >= max(a.since, a.last.frame+1-len(a.sums))
		if known && rollback.DigestOf(theirs.Frame, func(f int) uint32 { return a.sums[f%len(a.sums)] }) != theirs {
			frame, differs, a.muted = theirs.Frame, true, true
		}
		return true
	})
	return frame, differs
}
