package report

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/fields"
	"github.com/tandem/tandem/internal/files"
	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/lockstep"
)

// A file is:
//
//	magic
//	version   2 bytes
//	3 times   a length in 4 bytes, and a part: the Report in JSON, Own, Right
//	check     4 bytes, the CRC-32C of all before it
//
// Numbers are big-endian.
const (
	magic = "TANDEM-DESYNC\n"
	// Version is that of the format that is written, and the newest that can be read.
	Version = 1

	// maxPart is the largest state that can be sent.
	maxPart = 64 << 20
	// maxFrames is above the inputs that a peer keeps.
	maxFrames = 1 << 16
)

// ErrBad is the cause of every refusal of a file.
var ErrBad = errors.New("bad desync report")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Facts say which desync a report is of.
type Facts struct {
	Game    string    `json:"game"`
	Written time.Time `json:"written"`
	// Frame is the first state that differed. The states are of StateFrame, which is later if
	// a peer no longer had that one.
	Frame      int `json:"frame"`
	StateFrame int `json:"state_frame"`
	// Peer was outvoted, and Donor gave the right state.
	Peer  int `json:"peer"`
	Donor int `json:"donor"`
}

// Report is the content of a file.
type Report struct {
	Facts
	// Inputs are by frame, from InputsFrom, and by seat; nil for one that is empty or absent.
	InputsFrom int        `json:"inputs_from"`
	Inputs     [][][]byte `json:"inputs"`
	// Commands are those of the same frames, by frame.
	Commands map[int][]rollback.Command `json:"commands,omitempty"`
	// Fields are the first that differ, with Own's value against Right's. The game names them, if it can.
	Fields []fields.Difference `json:"fields,omitempty"`
	Own    []byte              `json:"-"`
	Right  []byte              `json:"-"`
}

// Write puts the report in a new file in the folder, and returns its name.
func (r *Report) Write(system files.System, folder string) (string, error) {
	file, err := system.CreateIn(folder, fmt.Sprintf("%s-peer%d-frame%d-*.desync", r.Written.UTC().Format("20060102-150405"), r.Peer, r.Frame))
	if err != nil {
		return "", err
	}
	if err := errors.Join(r.encode(file), file.Close()); err != nil {
		return "", errors.Join(err, system.Remove(file.Name()))
	}
	return file.Name(), nil
}

func (r *Report) encode(w io.Writer) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	pieces := [][]byte{binary.BigEndian.AppendUint16([]byte(magic), Version)}
	for _, part := range [][]byte{text, r.Own, r.Right} {
		if len(part) > maxPart {
			return fmt.Errorf("a state has %d bytes, and a report holds at most %d MiB", len(part), maxPart>>20)
		}
		pieces = append(pieces, binary.BigEndian.AppendUint32(nil, uint32(len(part))), part)
	}
	var check uint32
	for _, piece := range pieces {
		if _, err := w.Write(piece); err != nil {
			return err
		}
		check = crc32.Update(check, castagnoli, piece)
	}
	return binary.Write(w, binary.BigEndian, check)
}

// Read reads a file. Its errors wrap ErrBad.
func Read(system fs.FS, name string) (*Report, error) {
	var r *Report
	file, err := system.Open(name)
	if err == nil {
		defer file.Close()
		r, err = decode(file)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("it is cut short, or damaged")
	}
	if err != nil {
		return nil, fmt.Errorf("%w %q: %w", ErrBad, name, files.WithoutPath(err))
	}
	return r, nil
}

func decode(file io.Reader) (*Report, error) {
	sum := crc32.New(castagnoli)
	in := io.TeeReader(file, sum)
	opening := make([]byte, len(magic)+2)
	n, err := io.ReadFull(in, opening)
	n = min(n, len(magic))
	if string(opening[:n]) != magic[:n] {
		return nil, errors.New("it is not a Tandem desync report")
	} else if err != nil {
		return nil, err
	}
	if version := binary.BigEndian.Uint16(opening[n:]); version > Version {
		return nil, fmt.Errorf("its format is version %d, and this program reads up to version %d; use a newer one", version, Version)
	}
	var parts [3]bytes.Buffer // they grow only by what is really there
	for i := range parts {
		var length uint32
		if err := binary.Read(in, binary.BigEndian, &length); err != nil {
			return nil, err
		}
		if length > maxPart {
			return nil, errors.New("it is damaged: a part is too long")
		}
		if _, err := io.CopyN(&parts[i], in, int64(length)); err != nil {
			return nil, err
		}
	}
	check, err := io.ReadAll(io.LimitReader(file, crc32.Size+1))
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(check, sum.Sum(nil)) {
		return nil, errors.New("it is damaged: it fails its checksum")
	}
	r := &Report{Own: parts[1].Bytes(), Right: parts[2].Bytes()}
	if json.Unmarshal(parts[0].Bytes(), r) != nil || !r.valid() {
		return nil, errors.New("it is damaged: its description makes no sense")
	}
	return r, nil
}

func (r *Report) valid() bool {
	return min(r.Frame, r.StateFrame, r.InputsFrom) >= 0 && len(r.Inputs) <= maxFrames && len(r.Fields) <= fields.Most &&
		!slices.ContainsFunc(r.Inputs, func(inputs [][]byte) bool {
			return len(inputs) > lockstep.MaxSeats || rollback.CheckInputs(inputs, len(inputs)) != nil
		})
}
