package referee

import "fmt"

// Referee follows one room. The zero value is ready.
type Referee struct {
	epochs  map[uint64]*record
	senders uint32 // of commands, so far
}

// record holds the hash after each confirmed frame, or 0.
type record []uint64

// note records a hash, and reports whether the frame had no other.
func (r *record) note(frame int, hash uint64) bool {
	if frame >= len(*r) {
		*r = append(*r, make([]uint64, frame+1-len(*r))...)
	}
	if (*r)[frame] == 0 {
		(*r)[frame] = hash
	}
	return (*r)[frame] == hash
}

func (r *Referee) compare(epoch uint64, frame int, step result) error {
	if r.epochs[epoch] == nil {
		if r.epochs == nil {
			r.epochs = map[uint64]*record{}
		}
		r.epochs[epoch] = &record{}
	}
	if !r.epochs[epoch].note(frame, step.hash) {
		return fmt.Errorf("confirmed frame %d, with inputs %x and changes %v, is not the others'", frame, step.Inputs, step.Changes)
	}
	return nil
}
