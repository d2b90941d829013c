package replay

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/lockstep"
)

var errCut = errors.New("it is cut short")

// Entry is a Start if that is set, the end of a match if Finished is, and otherwise a Step.
// Its slices are the caller's to keep.
type Entry struct {
	Index int // of its match in Summary.Matches
	Start *Start
	scene *Scene // which only a decoder yields
	// Step has only its Frame at the end of a match: the one that it was finished with.
	Step     lockstep.Step
	Finished bool
	// Sum, if Checked, is the checksum of the state after the step.
	Sum     uint64
	Checked bool
}

// decoder yields all that a file holds, replaced or not, and checks that it makes sense.
type decoder struct {
	file io.ReaderAt
	size int64
	in   *bufio.Reader

	version int
	header  Header

	position
	began position // of the record being read
	steps fields   // the rest of that record
}

// position is all that a decoder needs to go on from the beginning of a record.
type position struct {
	offset   int64
	crc      uint32
	running  bool
	frame    int
	seed     uint64
	settings []byte
}

// place is a position, and how many steps of the record there have been read.
type place struct {
	position
	steps int
}

func (d *decoder) place() place {
	if len(d.steps.rest) > 0 {
		return place{d.began, d.frame - d.began.frame}
	}
	return place{position: d.position}
}

func (d *decoder) goTo(p place) (err error) {
	d.position, d.steps = p.position, fields{}
	d.in.Reset(io.NewSectionReader(d.file, d.offset, d.size-d.offset))
	for i := 0; i < p.steps && err == nil; i++ {
		_, err = d.next()
	}
	return err
}

func newDecoder(file io.ReaderAt, size int64) (*decoder, error) {
	d := &decoder{file: file, in: bufio.NewReaderSize(io.NewSectionReader(file, 0, size), 64<<10), size: size}
	err := d.open()
	if errors.Is(err, errCut) {
		err = fmt.Errorf("%w after %d bytes, before anything was recorded", err, size)
	}
	return d, err
}

func (d *decoder) open() error {
	opening, err := d.take(int(min(d.size, int64(len(magic)))))
	if err != nil {
		return err
	}
	if !strings.HasPrefix(magic, string(opening)) {
		return errors.New("it is not a Tandem replay")
	}
	version, err := d.take(2)
	if err != nil {
		return err
	}
	d.version = int(binary.BigEndian.Uint16(version))
	if d.version > Version {
		return fmt.Errorf("its format is version %d, and this program reads up to version %d; use a newer one", d.version, Version)
	}
	kind, body, err := d.record()
	switch {
	case err != nil:
		return err
	case d.version == 0 || kind != kindHeader || json.Unmarshal(body, &d.header) != nil:
		return d.damaged("is no header")
	case d.header.Rules.Room().Validate() != nil:
		return d.damaged("has rules that no room can have")
	}
	return nil
}

func (d *decoder) damaged(how string) error {
	return fmt.Errorf("it is damaged: the record at byte %d %s", d.began.offset, how)
}

// take allocates no more than the file has left.
func (d *decoder) take(n int) ([]byte, error) {
	if int64(n) > d.size-d.offset {
		return nil, errCut
	}
	b := make([]byte, n)
	if _, err := io.ReadFull(d.in, b); errors.Is(err, io.EOF) {
		return nil, io.ErrUnexpectedEOF // it has shrunk
	} else if err != nil {
		return nil, err
	}
	d.offset += int64(n)
	d.crc = crc32.Update(d.crc, castagnoli, b)
	return b, nil
}

// checked takes n bytes and the check after them.
func (d *decoder) checked(n int) (b []byte, intact bool, err error) {
	before := d.crc
	b, err = d.take(n + checkSize)
	if err != nil {
		return nil, false, err
	}
	d.crc = crc32.Update(before, castagnoli, b[:n])
	return b[:n:n], d.crc == binary.BigEndian.Uint32(b[n:]), nil
}

func (d *decoder) record() (kind byte, body []byte, err error) {
	d.began = d.position
	head, intact, err := d.checked(headSize)
	switch {
	case err != nil:
		return 0, nil, err
	case !intact && bytes.Count(head, []byte{0}) == headSize && d.onlyZerosLeft():
		return 0, nil, errCut
	case !intact:
		return 0, nil, d.damaged("fails its checksum")
	}
	length := binary.BigEndian.Uint32(head[1:])
	if length > maxBody {
		return 0, nil, d.damaged("is too long")
	}
	body, intact, err = d.checked(int(length))
	if err == nil && !intact {
		err = d.damaged("fails its checksum")
	}
	return head[0], body, err
}

// onlyZerosLeft recognizes a file that had grown, but not been filled, when the power failed.
func (d *decoder) onlyZerosLeft() bool {
	for {
		if b, err := d.in.ReadByte(); err != nil || b != 0 {
			return errors.Is(err, io.EOF)
		}
	}
}

// next returns io.EOF at the end of a whole file, and errCut at that of another.
func (d *decoder) next() (Entry, error) {
	if len(d.steps.rest) > 0 {
		return d.step()
	}
	kind, body, err := d.record()
	switch {
	case err != nil:
		return Entry{}, err
	case kind == kindStart:
		return d.begin(body)
	case kind == kindSteps && d.running:
		d.steps = (fields{rest: body})
		if d.steps.number(maxFrame) == d.frame {
			return d.step()
		}
	case kind == kindScene && d.version >= 2:
		if scene, ok := parseScene(body); ok {
			return Entry{scene: &scene}, nil
		}
	case kind == kindFinish && d.running:
		f := fields{rest: body}
		if frame := f.number(maxFrame); !f.failed {
			d.running = false
			return Entry{Finished: true, Step: lockstep.Step{Frame: frame}}, nil
		}
	case kind == kindEnd && d.offset == d.size:
		return Entry{}, io.EOF
	case kind == kindEnd:
		return Entry{}, d.damaged("ends the replay, and more follows")
	}
	return Entry{}, d.damaged("does not belong there")
}

func (d *decoder) step() (Entry, error) {
	e := Entry{Step: lockstep.Step{Frame: d.frame, Seed: d.seed, Settings: d.settings}}
	d.steps.step(&e, &d.header.Rules, d.version)
	if d.steps.failed || d.frame == maxFrame {
		return Entry{}, d.damaged("has a step that cannot be read")
	}
	d.frame++
	return e, nil
}

func (d *decoder) begin(body []byte) (Entry, error) {
	var s Start
	text, state, found := bytes.Cut(body, []byte("\n"))
	if !found || len(text) > maxJSON || json.Unmarshal(text, &s) != nil ||
		s.Frame < 0 || s.Frame > maxFrame || len(s.Settings) > roster.MaxSettings || len(s.Players) > maxSeats ||
		slices.ContainsFunc(s.Players, func(p Player) bool { return !p.valid(d.header.Rules.Players) }) {
		return Entry{}, d.damaged("has a start that cannot be read")
	}
	d.seed, d.settings, d.running, d.frame = s.Seed, s.Settings, true, s.Frame
	s.State = state
	return Entry{Start: &s}, nil
}
