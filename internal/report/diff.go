package report

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/tandem/tandem/internal/fields"
)

const (
	// rowSize lets two states stand side by side in 80 columns.
	rowSize = 8
	maxRows = 32
	// lastSteps is how many frames of inputs are shown.
	lastSteps = 8
)

// Diff is the part of a report that a person looks at.
type Diff struct {
	Facts
	OwnSize   int `json:"own_size"`
	RightSize int `json:"right_size"`
	// Differing counts bytes, with those that only one state has.
	Differing int `json:"differing_bytes"`
	// Fields are the first that differ, if the report names any or the states are JSON.
	Fields []fields.Difference `json:"fields"`
	// Rows are the first in which the states differ, and MoreRows counts the others.
	Rows     []Row `json:"rows"`
	MoreRows int   `json:"more_rows"`
	// Steps are the last before Frame.
	Steps []Step `json:"inputs"`
}

// Row is the same few bytes of both states, in hex. It is shorter where a state ends.
type Row struct {
	Offset int    `json:"offset"`
	Own    string `json:"own"`
	Right  string `json:"right"`
}

// Step is a frame's inputs in hex, with nil for a seat that is empty or absent.
type Step struct {
	Frame    int       `json:"frame"`
	Inputs   []*string `json:"inputs"`
	Commands []Command `json:"commands,omitempty"`
}

// Command is a seat's command in hex.
type Command struct {
	Seat int    `json:"seat"`
	Data string `json:"data"`
}

// Diff compares the two states.
func (r *Report) Diff() Diff {
	d := Diff{Facts: r.Facts, OwnSize: len(r.Own), RightSize: len(r.Right), Fields: r.named(), Rows: []Row{}, Steps: []Step{}}
	for offset := 0; offset < max(len(r.Own), len(r.Right)); offset += rowSize {
		own, right := window(r.Own, offset, rowSize), window(r.Right, offset, rowSize)
		if bytes.Equal(own, right) {
			continue
		}
		for i := range rowSize {
			if !bytes.Equal(window(own, i, 1), window(right, i, 1)) {
				d.Differing++
			}
		}
		if len(d.Rows) < maxRows {
			d.Rows = append(d.Rows, Row{offset, hex.EncodeToString(own), hex.EncodeToString(right)})
		} else {
			d.MoreRows++
		}
	}
	for i, inputs := range r.Inputs {
		if frame := r.InputsFrom + i; frame >= r.Frame-lastSteps && frame < r.Frame {
			step := Step{Frame: frame, Inputs: make([]*string, len(inputs))}
			for seat, input := range inputs {
				if input != nil {
					step.Inputs[seat] = new(hex.EncodeToString(input))
				}
			}
			for _, c := range r.Commands[frame] {
				step.Commands = append(step.Commands, Command{c.Seat, hex.EncodeToString(c.Data)})
			}
			d.Steps = append(d.Steps, step)
		}
	}
	return d
}

func (r *Report) named() []fields.Difference {
	found := r.Fields
	if len(found) == 0 {
		found = fields.Described(fields.JSON{}, r.Own, r.Right)
	}
	safe := make([]fields.Difference, len(found))
	for i, f := range found {
		safe[i] = f.Printable()
	}
	return safe
}

// window is as much as there is of n bytes at an offset.
func window[T string | []byte](b T, offset, n int) T {
	return b[min(offset, len(b)):min(offset+n, len(b))]
}

// String lays the diff out for a terminal.
func (d Diff) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Game %.200q: peer %d differed from peer %d, first in state %d.\n", d.Game, d.Peer, d.Donor, d.Frame)
	if d.StateFrame != d.Frame {
		fmt.Fprintf(&b, "That state was no longer kept, so these are of frame %d.\n", d.StateFrame)
	}
	if len(d.Fields) > 0 {
		fmt.Fprintf(&b, "\nThe first fields that differ, peer %d against peer %d:\n", d.Peer, d.Donor)
		for _, f := range d.Fields {
			fmt.Fprintf(&b, "  %v\n", f)
		}
		b.WriteString("\n")
	}
	if d.Differing == 0 {
		fmt.Fprintf(&b, "Both states have the same %d bytes: the difference had passed, or the checksum covers something else.\n", d.OwnSize)
	} else {
		fmt.Fprintf(&b, "Bytes that differ: %d, in states of %d and %d.\n\n", d.Differing, d.OwnSize, d.RightSize)
		fmt.Fprintf(&b, "offset    %-*s   peer %d (right)\n", 3*rowSize, fmt.Sprintf("peer %d (outvoted)", d.Peer), d.Donor)
	}
	for _, row := range d.Rows {
		row.write(&b)
	}
	if d.MoreRows > 0 {
		fmt.Fprintf(&b, "... and %d more rows\n", d.MoreRows)
	}
	if len(d.Steps) > 0 {
		fmt.Fprintf(&b, "\nInputs by seat, up to step %d (- is none):\n", d.Steps[len(d.Steps)-1].Frame)
	}
	for _, step := range d.Steps {
		step.write(&b)
	}
	return b.String()
}

func (r Row) write(b *strings.Builder) {
	var own, right, marks string
	for i := 0; i < 2*rowSize; i += 2 {
		x := window(r.Own, i, 2)
		y := window(r.Right, i, 2)
		mark := ""
		if x != y {
			mark = "^^"
		}
		own = fmt.Sprintf("%s%-3s", own, x)
		right = fmt.Sprintf("%s%-3s", right, y)
		marks = fmt.Sprintf("%s%-3s", marks, mark)
	}
	fmt.Fprintln(b, strings.TrimRight(fmt.Sprintf("%08x  %s | %s", r.Offset, own, right), " "))
	fmt.Fprintln(b, strings.TrimRight(fmt.Sprintf("%8s  %s   %s", "", marks, marks), " "))
}

func (s Step) write(b *strings.Builder) {
	fmt.Fprintf(b, "%8d", s.Frame)
	for _, input := range s.Inputs {
		switch {
		case input == nil:
			b.WriteString("  -")
		case *input == "":
			b.WriteString("  (empty)")
		default:
			b.WriteString("  " + *input)
		}
	}
	b.WriteString("\n")
	for _, c := range s.Commands {
		fmt.Fprintf(b, "%8s  seat %d's command of %d bytes: %.48s\n", "", c.Seat, len(c.Data)/2, c.Data)
	}
}
