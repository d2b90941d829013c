package rendezvous

import (
	"encoding/binary"
	"encoding/json"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
)

// A client sends a request, and the node answers it, in turn. A message is
//
//	[version] [kind] [body]
//
// with a body of big-endian fields, in the order of its type, or of JSON, whose unknown
// members are ignored.
const (
	kindRefusal    byte = iota // node: [reason, a word]
	kindRegister               // client: [statement] [hidden: 1]
	kindRegistered             // node: [session: 4] [secret: 16] [held: 1]
	kindKnock                  // client: [code: 8] [ID: 4] [hidden: 1]
	kindOpened                 // node: [session: 4] [secret: 16] [count: 1] [4 statements, zero beyond the count]
	kindHello                  // client: JSON
	kindWelcome                // node: JSON
	kindPublish                // client: as kindRegister, and then an Advert in JSON
	kindMoved                  // node: JSON, in place of any answer
	kindQuery                  // client: JSON
	kindPage                   // node: JSON
	kindSeek                   // client: JSON
	kindSeeking                // node: JSON
	kinds
)

// maxExpiry is beyond any stay in a room.
const maxExpiry = 365 * 24 * time.Hour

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
	hello struct {
		Versions   wire.Versions `json:"versions"`
		Game       string        `json:"game,omitzero"`
		Credential string        `json:"credential,omitzero"`
		Returning  bool          `json:"returning,omitzero"`
	}
	welcome struct {
		Versions wire.Versions `json:"versions"`
		Siblings []string      `json:"siblings,omitzero"` // nodes to turn to if this one fails
		Rationed bool          `json:"rationed,omitzero"`
		Expires  int           `json:"expires,omitzero"` // seconds until the credential does; the peer's clock may be wrong
	}
	publish struct {
		register
		Advert signalling.Advert
	}
	moved struct {
		Node string `json:"node"`
	}
)

func (refusal) kind() byte    { return kindRefusal }
func (register) kind() byte   { return kindRegister }
func (registered) kind() byte { return kindRegistered }
func (knock) kind() byte      { return kindKnock }
func (opened) kind() byte     { return kindOpened }
func (hello) kind() byte      { return kindHello }
func (welcome) kind() byte    { return kindWelcome }
func (publish) kind() byte    { return kindPublish }
func (moved) kind() byte      { return kindMoved }
func (Query) kind() byte      { return kindQuery }
func (Page) kind() byte       { return kindPage }
func (Seek) kind() byte       { return kindSeek }
func (Seeking) kind() byte    { return kindSeeking }

// encode cannot fail: each type is of a fixed size, or plain JSON.
func encode(m message) []byte {
	var fixed, text any = m, nil
	if p, ok := m.(publish); ok {
		fixed, text = p.register, p.Advert
	} else if m.kind() >= kindHello {
		fixed, text = struct{}{}, m
	}
	b, _ := binary.Append([]byte{version, m.kind()}, binary.BigEndian, fixed)
	if text != nil {
		body, _ := json.Marshal(text)
		b = append(b, body...)
	}
	return b
}

func decode(b []byte) (message, error) {
	if len(b) > 0 && b[0] != version {
		return nil, CheckVersions(wire.Versions{int(b[0])})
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
	case kindHello:
		return decodeJSON[hello](body)
	case kindWelcome:
		return decodeJSON[welcome](body)
	case kindPublish:
		var p publish
		if n, err := binary.Decode(body, binary.BigEndian, &p.register); err == nil && json.Unmarshal(body[n:], &p.Advert) == nil {
			return p, nil
		}
	case kindMoved:
		return decodeJSON[moved](body)
	case kindQuery:
		return decodeJSON[Query](body)
	case kindPage:
		return decodeJSON[Page](body)
	case kindSeek:
		return decodeJSON[Seek](body)
	case kindSeeking:
		return decodeJSON[Seeking](body)
	}
	return nil, ErrBadMessage
}

func decodeJSON[M message](body []byte) (message, error) {
	var m M
	if json.Unmarshal(body, &m) != nil {
		return nil, ErrBadMessage
	}
	return m, nil
}

func decodeBody[M message](body []byte) (message, error) {
	var m M
	if n, err := binary.Decode(body, binary.BigEndian, &m); err != nil || n != len(body) {
		return nil, ErrBadMessage
	}
	return m, nil
}
