package fields

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
)

// maxJSON bounds the states that are decoded as JSON, which takes many times their size.
const maxJSON = 8 << 20

// Game is what this package needs of one.
type Game interface {
	Save(buf []byte) []byte
	Load(state []byte) error
}

// Describer is documented in package lockstep.
type Describer interface {
	DescribeState(state []byte) any
}

// Between names the fields in which two saved states differ, or none if it cannot. A game that is no Describer
// loads each state in turn, so what Load does not set is equal and left out. It is then put back as it was.
// The error is from that last Load, and means that the game cannot go on.
//
// A new value of the game's type would not do: many need their constructor, and some share a state outside Go.
func Between(game Game, got, want []byte) ([]Difference, error) {
	if describer, ok := game.(Describer); ok {
		return Described(describer, got, want), nil
	}
	present := game.Save(nil)
	found := loadAndCompare(game, got, want)
	if err := game.Load(present); err != nil {
		return nil, fmt.Errorf("the game could not load the state that it had just saved: %w", err)
	}
	return found, nil
}

func loadAndCompare(game Game, got, want []byte) []Difference {
	defer survive()
	if game.Load(got) != nil {
		return nil
	}
	first := Copy(game)
	if game.Load(got) != nil {
		return nil
	}
	restless := Compare(first, game) // such as a count of loads
	if game.Load(want) != nil {
		return nil
	}
	return slices.DeleteFunc(Compare(first, game), func(d Difference) bool {
		return slices.ContainsFunc(restless, func(r Difference) bool { return r.Path == d.Path })
	})
}

// Described compares the descriptions of two states.
func Described(d Describer, got, want []byte) []Difference {
	defer survive()
	first := Copy(d.DescribeState(got)) // the second call may reuse it
	second := d.DescribeState(want)
	if first == nil || second == nil {
		return nil
	}
	return Compare(first, second)
}

// survive is deferred round the game's code. A state may come from another peer, and names are not worth a crash.
func survive() { _ = recover() }

// JSON describes the states that are a JSON object or array.
type JSON struct{}

// DescribeState implements Describer.
func (JSON) DescribeState(state []byte) (value any) {
	if len(state) > maxJSON || !json.Valid(state) || !bytes.ContainsAny(state, "{[") {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(state))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // it is valid
	return value
}

// FirstByte returns the offset of the first byte that differs, or the end of the shorter state.
func FirstByte(a, b []byte) (offset int) {
	for offset < min(len(a), len(b)) && a[offset] == b[offset] {
		offset++
	}
	return offset
}
