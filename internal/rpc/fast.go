package rpc

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strconv"
)

// Nearly every line is an advance, and encoding/json would take most of its time. This file is the fast
// path: it reads an advance that has no escapes, nulls or states, and writes an answer that has nothing
// rare. Everything else, and every error, goes through encoding/json. Tests hold the two paths together.

// fastAdvance is an advance that the fast path has read. Its memory is reused.
type fastAdvance struct {
	id     []byte
	inputs [][]byte
	frames []int
	sums   []uint64
}

// scanner reads JSON without escapes, fractions or nulls. After a mismatch it has no more text.
type scanner struct {
	text []byte
	bad  bool
}

// take skips spaces, and then c if that comes next.
func (s *scanner) take(c byte) bool {
	for len(s.text) > 0 && s.text[0] == ' ' {
		s.text = s.text[1:]
	}
	if len(s.text) == 0 || s.text[0] != c {
		return false
	}
	s.text = s.text[1:]
	return true
}

// need fails the scanner unless ok.
func (s *scanner) need(ok bool) {
	if !ok {
		*s = scanner{bad: true}
	}
}

// word reads a string without looking for escapes. Its caller refuses a backslash like any other wrong character.
func (s *scanner) word() (word []byte) {
	s.need(s.take('"'))
	word, rest, closed := bytes.Cut(s.text, []byte{'"'})
	s.text = rest
	s.need(closed)
	return word
}

func (s *scanner) number() (digits []byte, n int) {
	s.take(0) // for the spaces
	length := 0
	for ; length < len(s.text) && s.text[length]-'0' < 10; length++ {
		n = 10*n + int(s.text[length]-'0')
	}
	digits = s.text[:length]
	s.text = s.text[length:]
	s.need(length > 0 && length < 10 && (length == 1 || digits[0] != '0'))
	return digits, n
}

// each calls item for each element between two brackets.
func (s *scanner) each(open, end byte, item func()) {
	s.need(s.take(open))
	if s.take(end) {
		return
	}
	for item(); s.take(','); {
		item()
	}
	s.need(s.take(end))
}

// members calls member with the index in keys of each member's key, and returns those as bits.
func (s *scanner) members(keys []string, member func(key int)) (seen uint) {
	s.each('{', '}', func() {
		word := s.word()
		key := slices.IndexFunc(keys, func(key string) bool { return key == string(word) })
		s.need(key >= 0 && seen>>key&1 == 0 && s.take(':'))
		if !s.bad {
			seen |= 1 << key
			member(key)
		}
	})
	return seen
}

var (
	callKeys     = []string{"jsonrpc", "id", "method", "params"}
	advanceKeys  = []string{"inputs", "checksums", "states"}
	checksumKeys = []string{"frame", "checksum"}
)

func (p *fastAdvance) read(line []byte) bool {
	s := scanner{text: line}
	p.inputs, p.frames, p.sums = p.inputs[:0], p.frames[:0], p.sums[:0]
	seen := s.members(callKeys, func(key int) {
		switch key {
		case 0:
			s.need(string(s.word()) == "2.0")
		case 1:
			p.id, _ = s.number()
		case 2:
			s.need(string(s.word()) == "advance")
		default:
			s.members(advanceKeys, func(key int) { s.each('[', ']', func() { p.readItem(&s, key) }) })
		}
	})
	return seen == 0b1111 && !s.bad && len(s.text) == 0 && bytes.IndexByte(line, 0) < 0 && bytes.IndexByte(line, '\r') < 0
}

func (p *fastAdvance) readItem(s *scanner, list int) {
	switch list {
	case 0:
		n := len(p.inputs)
		p.inputs = slices.Grow(p.inputs, 1)[:n+1]
		var err error
		p.inputs[n], err = base64.StdEncoding.AppendDecode(p.inputs[n][:0], s.word())
		s.need(err == nil && len(p.inputs[n]) <= maxInputBytes && n < 64)
	case 1:
		seen := s.members(checksumKeys, func(key int) {
			if key == 0 {
				_, frame := s.number()
				p.frames = append(p.frames, frame)
				return
			}
			sum, err := strconv.ParseUint(string(s.word()), 16, 64)
			p.sums = append(p.sums, sum)
			s.need(err == nil)
		})
		s.need(seen == 0b11 && len(p.sums) < 4096)
	default:
		s.need(false)
	}
}

// usual reports whether appendTo can write the result.
func (a *advanceResult) usual() bool {
	return a.Setup == nil && a.World == nil && a.state == nil && len(a.Events) == 0 &&
		!slices.ContainsFunc(a.Requests, func(r request) bool { return r.step != nil && len(r.Changes)+len(r.Commands) > 0 })
}

// appendTo writes what encoding/json would.
func (a *advanceResult) appendTo(b []byte) []byte {
	number := func(before string, n int) { b = strconv.AppendInt(append(b, before...), int64(n), 10) }
	numbers := func(before string, list []int) {
		b = append(b, before...)
		for i, n := range list {
			number(","[:min(i, 1)], n)
		}
	}
	b = append(append(b, `{"status":"`...), a.Status...)
	if a.InputFrame == nil {
		b = append(b, `","input_frame":null`...)
	} else {
		number(`","input_frame":`, *a.InputFrame)
	}
	number(`,"frame":`, a.Frame)
	number(`,"ahead":`, a.Ahead)
	number(`,"from":`, a.From)
	b = strconv.AppendFloat(append(b, `,"fraction":`...), a.Fraction, 'f', -1, 64)
	number(`,"ticks":`, a.Ticks)
	number(`,"confirmed":`, a.Confirmed)
	number(`,"keep_from":`, a.KeepFrom)
	number(`,"next_us":`, int(a.NextUS))
	numbers(`,"seats":[`, a.Seats)
	b = append(b, `],"setup":null,"world":null,"events":[],"requests":[`...)
	for i, r := range a.Requests {
		b = append(append(b, `,{"do":"`[1-min(i, 1):]...), r.Do...)
		number(`","frame":`, r.Frame)
		if r.ChecksumOnly {
			b = append(b, `,"checksum_only":true`...)
		}
		if r.step != nil {
			b = append(b, `,"inputs":[`...)
			for seat, input := range r.Inputs {
				b = append(b, ","[:min(seat, 1)]...)
				if input == nil {
					b = append(b, "null"...)
				} else {
					b = append(base64.StdEncoding.AppendEncode(append(b, '"'), input), '"')
				}
			}
			b = strconv.AppendBool(append(b, `],"replay":`...), r.Replay)
			if r.CatchUp {
				b = append(b, `,"catch_up":true`...)
			}
			numbers(`,"predicted":[`, r.Predicted)
			b = append(b, `],"changes":[]`...)
		}
		b = append(b, '}')
	}
	return append(b, "]}"...)
}
