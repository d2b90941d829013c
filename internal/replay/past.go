package replay

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"slices"

	"github.com/tandem/tandem/lockstep"
)

// maxPast is the most bytes that a Past keeps of states and steps, and again of scenes, unless one state
// and what follows it take more.
const maxPast = 128 << 20

// Past keeps the last frames of a match in memory, from a state early enough to play them.
type Past struct {
	starts []*Start // in the order of their frames; the steps lead from each to the next
	steps  [][]byte // from the first start on; the entries beyond its length keep their buffers for reuse
	bytes  int      // in steps

	scenes     []Scene // from a whole one on
	sceneBytes int
}

// Begin notes that the game is in a state which its steps did not lead to, and forgets the steps. It keeps s.
func (p *Past) Begin(s *Start) { p.starts, p.steps, p.bytes = []*Start{s}, nil, 0 }

// Add notes a state that the steps have led to. It keeps s, whose State may be filled in later.
func (p *Past) Add(s *Start) { p.starts = append(p.starts, s) }

// Newest is the last state that has been noted and still holds, or nil.
func (p *Past) Newest() *Start {
	if len(p.starts) == 0 {
		return nil
	}
	return p.starts[len(p.starts)-1]
}

// Step notes a step, in place of any earlier one of that frame and all that followed it.
func (p *Past) Step(step *lockstep.Step) {
	if len(p.starts) == 0 {
		return
	}
	at := step.Frame - p.starts[0].Frame
	if at < 0 || at > len(p.steps) {
		return
	}
	p.starts = slices.DeleteFunc(p.starts, func(s *Start) bool { return s.Frame > step.Frame })
	p.bytes -= total(p.steps[at:])
	p.steps = slices.Grow(p.steps[:at], 1)[:at+1]
	p.steps[at] = appendSum(appendStep(p.steps[at][:0], step), 0, false)
	p.bytes += len(p.steps[at])
}

func total(steps [][]byte) (bytes int) {
	for _, step := range steps {
		bytes += len(step)
	}
	return bytes
}

// sceneOverhead is about the bytes of a Scene without its data.
const sceneOverhead = 64

// Scene notes a scene. It keeps no reference to it.
func (p *Past) Scene(s Scene) {
	s.Data = slices.Clone(s.Data)
	p.scenes = append(p.scenes, s)
	p.sceneBytes = p.sceneBytes + len(s.Data) + sceneOverhead
	if s.Whole {
		p.trimScenes()
	}
}

// Trim forgets what is not needed to play from a frame on, and more if memory is short. No step below confirmed may change.
func (p *Past) Trim(from, confirmed int) {
	for len(p.starts) > 1 && p.starts[1].Frame <= confirmed && (p.starts[1].Frame <= from || p.size() > maxPast) {
		n := p.starts[1].Frame - p.starts[0].Frame
		p.bytes -= total(p.steps[:n])
		p.starts = slices.Delete(p.starts, 0, 1)
		for i := n; i < len(p.steps); i++ {
			p.steps[i-n], p.steps[i] = p.steps[i], p.steps[i-n]
		}
		p.steps = p.steps[:len(p.steps)-n]
	}
}

func (p *Past) size() int {
	bytes := p.bytes
	for _, s := range p.starts {
		bytes += cap(s.State)
	}
	return bytes
}

func (p *Past) trimScenes() {
	drop, dropped, bytes := 0, 0, 0
	for i, s := range p.scenes {
		unneeded := len(p.starts) == 0 || !s.after(p.starts[0].Match, p.starts[0].Frame)
		if s.Whole && (unneeded || p.sceneBytes-dropped > maxPast) {
			drop, dropped = i, bytes
		}
		bytes += len(s.Data) + sceneOverhead
	}
	p.scenes = slices.Delete(p.scenes, 0, drop)
	p.sceneBytes -= dropped
}

// Clip returns a copy that ends in state end, and begins with the last state at or before from, or else the
// oldest. It is nil if there is no state yet.
func (p *Past) Clip(h Header, from, end int) (*Reader, error) {
	var start *Start
	for _, s := range p.starts {
		if s.State != nil && s.Frame <= end && (start == nil || s.Frame <= from) {
			start = s
		}
	}
	if start == nil {
		return nil, nil
	}
	first := p.starts[0].Frame
	end = min(end, first+len(p.steps))
	var file bytes.Buffer
	out := framer{w: bufio.NewWriter(&file)}
	out.write(binary.BigEndian.AppendUint16([]byte(magic), Version))
	header, _ := json.Marshal(h) // neither can fail
	opening, _ := json.Marshal(start)
	out.record(kindHeader, header, nil)
	out.record(kindStart, append(opening, '\n'), start.State)
	for frame := start.Frame; frame < end; frame++ {
		out.record(kindSteps, appendNumber(nil, frame), p.steps[frame-first])
	}
	for _, s := range p.scenes {
		if !s.after(start.Match, end) {
			out.record(kindScene, s.appendHead(nil), s.Data)
		}
	}
	out.record(kindEnd, nil, nil)
	_ = out.w.Flush() // into memory
	return read(bytes.NewReader(file.Bytes()), int64(file.Len()))
}
