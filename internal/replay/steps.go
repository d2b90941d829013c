package replay

import (
	"encoding/binary"
	"slices"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/lockstep"
)

var changeKinds = []lockstep.ChangeKind{lockstep.SeatJoined, lockstep.SeatAbsent, lockstep.SeatReturned, lockstep.SeatLeft}

// appendStep writes, with every number a uvarint:
//
//	for each seat    0 for no input, or its length + 1 and its bytes; nothing without rollback
//	changes          how many
//	for each change  seat, peer, index in changeKinds, length and name, length and data
//	commands         how many; nothing from here on in version 1
//	for each command seat, length and data
//
// appendSum completes it.
func appendStep(b []byte, step *lockstep.Step) []byte {
	for _, input := range step.Inputs {
		if input == nil {
			b = append(b, 0)
		} else {
			b = append(appendNumber(b, len(input)+1), input...)
		}
	}
	b = appendNumber(b, len(step.Changes))
	for _, c := range step.Changes {
		b = appendNumber(appendNumber(appendNumber(b, c.Seat), c.Peer), slices.Index(changeKinds, c.Kind))
		b = append(appendNumber(b, len(c.Name)), c.Name...)
		b = append(appendNumber(b, len(c.Data)), c.Data...)
	}
	b = appendNumber(b, len(step.Commands))
	for _, c := range step.Commands {
		b = append(appendNumber(appendNumber(b, c.Seat), len(c.Data)), c.Data...)
	}
	return b
}

// appendSum writes 0, or 1 and in 8 bytes the checksum of the state after the step.
func appendSum(b []byte, sum uint64, saved bool) []byte {
	if !saved {
		return append(b, 0)
	}
	return binary.BigEndian.AppendUint64(append(b, 1), sum)
}

func appendNumber(b []byte, n int) []byte { return binary.AppendUvarint(b, uint64(n)) }

// fields reads a body. Once it has failed, it gives only zeros.
type fields struct {
	rest   []byte
	failed bool
}

func (f *fields) number(most int) int {
	n, size := binary.Uvarint(f.rest)
	f.failed = f.failed || size <= 0 || n > uint64(most)
	if f.failed {
		return 0
	}
	f.rest = f.rest[size:]
	return int(n)
}

func (f *fields) bytes(n int) (b []byte) {
	f.failed = f.failed || n > len(f.rest)
	if f.failed {
		return make([]byte, n)
	}
	b, f.rest = f.rest[:n:n], f.rest[n:]
	return b
}

func (f *fields) step(e *Entry, rules *StoredRules, version int) {
	seats := rules.Players
	if !rules.NoRollback {
		e.Step.Inputs = make([][]byte, seats)
	}
	for seat := range e.Step.Inputs {
		if n := f.number(lockstep.MaxInput + 1); n > 0 {
			e.Step.Inputs[seat] = f.bytes(n - 1)
		}
	}
	for range f.number(maxChanges) {
		c := lockstep.Change{Seat: f.number(seats - 1), Peer: f.number(maxFrame), Kind: changeKinds[f.number(len(changeKinds)-1)]}
		c.Name = string(f.bytes(f.number(roster.MaxName)))
		if n := f.number(roster.MaxData); n > 0 {
			c.Data = f.bytes(n)
		}
		e.Step.Changes = append(e.Step.Changes, c)
	}
	if version >= 2 {
		for n := f.number(len(f.rest)); n > 0 && !f.failed; n-- {
			seat := f.number(seats - 1)
			e.Step.Commands = append(e.Step.Commands, lockstep.Command{Seat: seat, Data: f.bytes(f.number(len(f.rest)))})
		}
	}
	e.Checked = f.number(1) == 1
	if e.Checked {
		e.Sum = binary.BigEndian.Uint64(f.bytes(8))
	}
}
