package replay

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tandem/tandem/lockstep"
)

// maxPending is far more frames than a peer can lag and still be present.
const maxPending = 1 << 15

// Recorder writes one file. Once Err is set, it writes no more.
type Recorder struct {
	spool   *spool
	starts  int
	running bool
	head    []byte        // scratch
	start   *Start        // held back until its frame is committed
	next    int           // the first frame that is not written
	pending []pendingStep // from next on; the entries beyond its length keep their buffers for reuse
}

// pendingStep is a step as it was last taken, and the checksum that it led to.
type pendingStep struct {
	data  []byte
	sum   uint64
	saved bool
}

// NewRecorder takes over an empty file.
func NewRecorder(disk Output, h Header) *Recorder {
	r := &Recorder{spool: newSpool(disk)}
	r.addJSON(kindHeader, h, nil)
	return r
}

func (r *Recorder) addJSON(kind byte, v any, state []byte) {
	body, err := json.Marshal(v)
	if r.spool.fail(err) == nil {
		r.spool.add(kind, append(body, '\n'), state)
	}
}

// Begin notes that the game is in a state which its steps did not lead to, and drops the steps
// that are not committed. It keeps s, whose State may be filled in until the next Commit.
func (r *Recorder) Begin(s *Start) {
	if r.start != nil && r.start.Match == s.Match && r.start.WrongFrom != nil {
		s.WrongFrom = r.start.WrongFrom
	}
	r.running, r.start, r.next, r.pending = true, s, s.Frame, r.pending[:0]
}

// Step notes a step, in place of any earlier one of that frame.
func (r *Recorder) Step(step *lockstep.Step) {
	switch at := step.Frame - r.next; {
	case !r.running || at < 0:
	case at > len(r.pending) || at >= maxPending:
		_ = r.spool.fail(fmt.Errorf("frame %d was stepped, and frame %d is still not final", step.Frame, r.next))
	default:
		r.pending = slices.Grow(r.pending[:at], 1)[:at+1]
		r.pending[at] = pendingStep{data: appendStep(r.pending[at].data[:0], step)}
	}
}

// Saved notes the checksum of a state.
func (r *Recorder) Saved(frame int, sum uint64) {
	if at := frame - 1 - r.next; at >= 0 && at < len(r.pending) {
		r.pending[at].sum, r.pending[at].saved = sum, true
	}
}

// Commit writes the steps below a frame. Their checksums must have been noted.
func (r *Recorder) Commit(end int) {
	if end < r.next {
		return
	}
	if r.start != nil {
		r.commitStart()
	}
	n := min(end-r.next, len(r.pending))
	for i := range n {
		r.spool.addStep(r.next+i, &r.pending[i])
	}
	for i := n; i < len(r.pending); i++ {
		r.pending[i-n], r.pending[i] = r.pending[i], r.pending[i-n]
	}
	r.next += n
	r.pending = r.pending[:len(r.pending)-n]
}

func (r *Recorder) commitStart() {
	r.starts++
	switch {
	case len(r.start.State) > maxState:
		_ = r.spool.fail(fmt.Errorf("the game's state has %d bytes, and a replay holds at most %d MiB", len(r.start.State), maxState>>20))
	case r.starts > maxStarts:
		_ = r.spool.fail(fmt.Errorf("a replay holds at most %d matches and states", maxStarts))
	default:
		r.addJSON(kindStart, r.start, r.start.State)
	}
	r.start = nil
}

// Scene writes a scene at once, since no rollback changes what has been seen. It keeps no reference to it.
func (r *Recorder) Scene(s Scene) {
	if len(s.Data) > maxState {
		_ = r.spool.fail(fmt.Errorf("the entities take %d bytes, and a replay holds at most %d MiB", len(s.Data), maxState>>20))
		return
	}
	r.head = s.appendHead(r.head[:0])
	if len(s.Data) > flushAt { // it would take too much of the backlog
		r.spool.add(kindScene, r.head, slices.Clone(s.Data))
		return
	}
	r.head = append(r.head, s.Data...)
	r.spool.add(kindScene, r.head, nil)
}

// Finish ends the match with the steps that are committed.
func (r *Recorder) Finish(frame int) {
	if r.running && r.start == nil {
		r.spool.add(kindFinish, appendNumber(nil, frame), nil)
	}
	r.running, r.start, r.pending = false, nil, r.pending[:0]
}

// Err returns why the recording has stopped, or nil.
func (r *Recorder) Err() error { return r.spool.fail(nil) }

// Close marks the file as whole, waits for the disk, and returns Err. It must be the last call.
func (r *Recorder) Close() error { return r.spool.close() }
