package rendezvous

import (
	"encoding/binary"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/wire"
)

// A client sends a request, and the node answers it, in turn. A message is
//
//	[version] [kind] [body]
//
// with a body of big-endian fields, in the order of its type. The version comes
// first in every version, so each side can name the other's.
const version byte = 1

const (
	kindRefusal    byte = iota // node: [reason, a word]
	kindRegister               // client: [statement] [hidden: 1]
	kindRegistered             // node: [session: 4] [secret: 16] [held: 1]
	kindKnock                  // client: [code: 8] [ID: 4] [hidden: 1]
	kindOpened                 // node: [session: 4] [secret: 16] [count: 1] [4 statements, zero beyond the count]
)

// maxDoors is as many as a joiner has the patience to try.
const maxDoors = 4

type message interface{ kind() byte }

type (
	refusal  []byte
	register struct {
		Statement statement
		Hidden    bool
	}
	registered struct {
		Ticket relay.Ticket
		Held   bool
	}
	knock struct {
		Code   code.Code
		ID     wire.ID
		Hidden bool
	}
	opened struct {
		Ticket relay.Ticket
		Count  uint8
		Doors  [maxDoors]statement
	}
)

func (refusal) kind() byte    { return kindRefusal }
func (register) kind() byte   { return kindRegister }
func (registered) kind() byte { return kindRegistered }
func (knock) kind() byte      { return kindKnock }
func (opened) kind() byte     { return kindOpened }

func encode(m message) []byte {
	b, _ := binary.Append([]byte{version, m.kind()}, binary.BigEndian, m) // fails only for a type of no fixed size
	return b
}

func decode(b []byte) (message, error) {
	if len(b) > 0 && b[0] != version {
		return nil, versionError(b[0])
	}
	if len(b) < 2 {
		return nil, ErrBadMessage
	}
	switch body := b[2:]; b[1] {
	case kindRefusal:
		return refusal(body), nil
	case kindRegister:
		return decodeBody[register](body)
	case kindRegistered:
		return decodeBody[registered](body)
	case kindKnock:
		return decodeBody[knock](body)
	case kindOpened:
		return decodeBody[opened](body)
	}
	return nil, ErrBadMessage
}

func decodeBody[M message](body []byte) (message, error) {
	var m M
	if n, err := binary.Decode(body, binary.BigEndian, &m); err != nil || n != len(body) {
		return nil, ErrBadMessage
	}
	return m, nil
}
