package replay

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"

	"github.com/tandem/tandem/internal/files"
	"github.com/tandem/tandem/lockstep"
)

// maxListed bounds the players that a Match names.
const maxListed = 256

// Summary describes a file.
type Summary struct {
	Version int `json:"version"`
	Header
	Matches []Match `json:"matches"`
	// SceneCount counts the records of entities, events and messages.
	SceneCount int `json:"scenes"`
	// Cut is set if the recorder did not close the file.
	Cut bool `json:"cut_short"`
}

// Match describes what a Reader yields of one match.
type Match struct {
	// Number can come again in a file of version 1, where the parts of a split room have merged. So its index names a Match in this package.
	Number   int    `json:"match"`
	Seed     uint64 `json:"seed,string"`
	Settings []byte `json:"settings"`
	// It goes from state First to state Last, in Steps that are fewer if the peer was absent.
	First     int `json:"first_frame"`
	Last      int `json:"last_frame"`
	Steps     int `json:"steps"`
	Checksums int `json:"checksums"`
	// Reloads counts the states after the first.
	Reloads  int      `json:"reloads"`
	Finished bool     `json:"finished"`
	Players  []Player `json:"players"` // everyone who had a seat
}

// span is a Start and the steps after it. A later Start in the same match replaces them from its own frame on.
type span struct {
	index     int // of its match
	from, end int // the frames that are not replaced; none if end <= from
	wrongFrom int // the first state that a desync made wrong, whose checksum is left out
}

// Reader yields a file's entries in order, without those that a later Start has replaced.
type Reader struct {
	Summary
	name    string
	closer  io.Closer
	decoder *decoder
	spans   []span
	at      int // in spans
	starts  []markedStart
	scenes  Scenes
}

// Mark is a place between two entries.
type Mark struct {
	// Index and Frame are those of the Start that follows, in a mark from StartFor.
	Index, Frame int

	place place
	at    int
}

// Mark returns the place before the next entry.
func (r *Reader) Mark() Mark { return Mark{place: r.decoder.place(), at: r.at} }

// GoTo makes Next go on from a mark. An error means that the file has changed since Open.
func (r *Reader) GoTo(m Mark) error {
	r.at = m.at
	if err := r.decoder.goTo(m.place); err != nil {
		return refusal(r.name, err)
	}
	return nil
}

// StartFor returns the place before the Start from which the steps of a match lead to a frame. For a frame
// that the peer has skipped, that is the Start after the gap. The index must be one in Matches.
func (r *Reader) StartFor(index, frame int) (found Mark) {
	reach := -1 // the last state that the steps after found lead to
	for _, m := range r.starts {
		if m.Index == index && (reach < frame || m.Frame <= frame) {
			found, reach = m.Mark, m.last
		}
	}
	return found
}

// markedStart is a Start that the Reader yields, and the last state before the next.
type markedStart struct {
	Mark
	last int
}

// Scenes returns the file's other track.
func (r *Reader) Scenes() *Scenes { return &r.scenes }

// Open checks and describes a file. Its errors wrap ErrBad.
func Open(system fs.FS, name string) (*Reader, error) {
	// Opening a pipe would wait for its other end.
	info, err := fs.Stat(system, name)
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a file")
	}
	if err != nil {
		return nil, refusal(name, err)
	}
	file, err := system.Open(name)
	if err != nil {
		return nil, refusal(name, err)
	}
	content, ok := file.(io.ReaderAt)
	if !ok {
		file.Close()
		return nil, refusal(name, errors.New("its file system gave no io.ReaderAt"))
	}
	r, err := read(content, info.Size())
	if err != nil {
		file.Close()
		return nil, refusal(name, err)
	}
	r.name, r.scenes.name, r.closer = name, name, file
	return r, nil
}

func refusal(name string, err error) error {
	return fmt.Errorf("%w %q: %w", ErrBad, name, files.WithoutPath(err))
}

// read goes through the file twice: first to find the spans, since each may be cut short by a later
// one, and then to summarize what is left of them.
func read(file io.ReaderAt, size int64) (*Reader, error) {
	r := &Reader{Summary: Summary{Matches: []Match{}}}
	rewind := func() (err error) {
		r.decoder, err = newDecoder(file, size)
		r.Version, r.Header, r.at = r.decoder.version, r.decoder.header, -1
		return err
	}
	for _, stage := range []func() error{rewind, r.findSpans, rewind, r.summarize, rewind} {
		if err := stage(); err != nil {
			return nil, err
		}
	}
	return r, r.scenes.open(r.decoder, r.Cut)
}

func (r *Reader) findSpans() error {
	var wrong []*int
	for index, number, running := -1, 0, false; ; {
		e, err := r.decoder.next()
		switch {
		case errors.Is(err, io.EOF) || errors.Is(err, errCut):
			r.Cut = errors.Is(err, errCut)
			r.trimSpans(wrong)
			return nil
		case err != nil:
			return err
		case e.scene != nil:
			r.SceneCount++
			r.scenes.index(e.scene, r.decoder.began)
		case e.Finished:
			running = false
		case e.Start != nil && len(r.spans) == maxStarts:
			return r.decoder.damaged("is one start too many")
		case e.Start != nil:
			if !running || e.Start.Match != number {
				index++
			}
			r.spans = append(r.spans, span{index, e.Start.Frame, math.MaxInt, math.MaxInt})
			number = e.Start.Match
			running = true
			wrong = append(wrong, e.Start.WrongFrom)
		}
	}
}

// trimSpans ends each span where a later one of its match begins.
func (r *Reader) trimSpans(wrongFrom []*int) {
	for i := len(r.spans) - 1; i > 0; i-- {
		later, s := &r.spans[i], &r.spans[i-1]
		if later.index != s.index {
			continue
		}
		s.end, s.wrongFrom = min(later.from, later.end), later.wrongFrom
		if wrongFrom[i] != nil {
			s.wrongFrom = min(s.wrongFrom, *wrongFrom[i])
		}
	}
}

func (r *Reader) summarize() error {
	var m *Match
	for {
		e, err := r.next()
		switch s := e.Start; {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case s != nil:
			if e.Index == len(r.Matches) {
				r.Matches = append(r.Matches, Match{Number: s.Match, Seed: s.Seed, Settings: s.Settings, First: s.Frame, Players: []Player{}})
				m = &r.Matches[len(r.Matches)-1]
			} else {
				m.Reloads++
			}
			m.Last = s.Frame
			r.starts = append(r.starts, markedStart{Mark{e.Index, s.Frame, place{position: r.decoder.began}, r.at - 1}, s.Frame})
			for _, p := range s.Players {
				m.list(p)
			}
		case e.Finished:
			m.Finished = true
		default:
			m.count(e)
			r.starts[len(r.starts)-1].last = m.Last
		}
	}
}

func (m *Match) count(e Entry) {
	m.Last, m.Steps = e.Step.Frame+1, m.Steps+1
	if e.Checked {
		m.Checksums++
	}
	for _, c := range e.Step.Changes {
		if c.Kind == lockstep.SeatJoined {
			m.list(Player{Seat: c.Seat, Peer: c.Peer, Name: c.Name, Data: slices.Clone(c.Data)})
		}
	}
}

func (m *Match) list(p Player) {
	if len(m.Players) < maxListed && !slices.ContainsFunc(m.Players, func(q Player) bool { return q.Seat == p.Seat && q.Peer == p.Peer }) {
		p.Absent = false
		m.Players = append(m.Players, p)
	}
}

// Next returns the next entry, or io.EOF. The first is a Start. Within a match frames never go
// back, and skip only at a Start. Any other error means that the file has changed since Open.
func (r *Reader) Next() (Entry, error) {
	e, err := r.next()
	if err != nil && !errors.Is(err, io.EOF) {
		err = refusal(r.name, err)
	}
	return e, err
}

func (r *Reader) next() (Entry, error) {
	for {
		e, err := r.decoder.next()
		if errors.Is(err, errCut) && r.Cut {
			err = io.EOF
		}
		if err != nil {
			return Entry{}, err
		}
		if e.scene != nil {
			continue
		}
		if e.Start != nil {
			r.at++
			if r.at == len(r.spans) {
				return Entry{}, r.decoder.damaged("was not there before")
			}
		}
		if s := r.spans[r.at]; s.from < s.end && (e.Start != nil || e.Finished || e.Step.Frame < s.end) {
			e.Index = s.index
			e.Checked = e.Checked && e.Step.Frame+1 < s.wrongFrom
			return e, nil
		}
	}
}

// Close frees the file.
func (r *Reader) Close() error {
	if r.closer == nil {
		return nil
	}
	return r.closer.Close()
}
