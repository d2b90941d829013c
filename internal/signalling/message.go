package signalling

import (
	"encoding/binary"
	"encoding/json"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/relay"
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

const (
	// MaxExpiry is beyond any stay in a room.
	MaxExpiry = 365 * 24 * time.Hour
	// MaxContacts is as many as a joiner has the patience to try.
	MaxContacts = 4
	// MaxSiblings is how many other nodes a Welcome names.
	MaxSiblings = 6
	// JoinerLife is how long a connection may stay without becoming a member: long enough for a host
	// to decide on it, on the worst of networks.
	JoinerLife = time.Minute
)

// Message is any request or answer. Only this package's types are messages.
type Message interface{ kind() byte }

type (
	// Refusal is the Reason of an Error.
	Refusal []byte
	// Register enters a room as a member, and opens the room if the node has none with that code.
	Register struct {
		Statement Statement
		Hidden    bool // the node is to tell nobody the peer's address
	}
	// Registered answers a Register or a Publish.
	Registered struct {
		Ticket relay.Ticket
		Held   bool // another lineage holds the code
	}
	// Knock enters a room as a joiner.
	Knock struct {
		Code   code.Code
		ID     wire.ID
		Hidden bool
	}
	// Opened answers a Knock.
	Opened struct {
		Ticket   relay.Ticket
		Count    uint8
		Contacts [MaxContacts]Statement
	}
	// Hello is the first request on a connection.
	Hello struct {
		Versions   wire.Versions `json:"versions"`
		Game       string        `json:"game,omitzero"`
		Credential string        `json:"credential,omitzero"`
		Returning  bool          `json:"returning,omitzero"` // the peer has had an entry before, here or elsewhere
	}
	// Welcome answers a Hello.
	Welcome struct {
		Versions wire.Versions `json:"versions"`
		Siblings []string      `json:"siblings,omitzero"` // nodes to turn to if this one fails
		Rationed bool          `json:"rationed,omitzero"`
		Expires  int           `json:"expires,omitzero"`  // seconds until the credential does; the peer's clock may be wrong
		Embedded bool          `json:"embedded,omitzero"` // the node runs inside a member, and ends with it
	}
	// Publish is a Register that also makes the room public.
	Publish struct {
		Register
		Advert Advert
	}
	// Moved sends the peer to another node, in place of any answer.
	Moved struct {
		Node string `json:"node"`
	}
)

func (Refusal) kind() byte    { return kindRefusal }
func (Register) kind() byte   { return kindRegister }
func (Registered) kind() byte { return kindRegistered }
func (Knock) kind() byte      { return kindKnock }
func (Opened) kind() byte     { return kindOpened }
func (Hello) kind() byte      { return kindHello }
func (Welcome) kind() byte    { return kindWelcome }
func (Publish) kind() byte    { return kindPublish }
func (Moved) kind() byte      { return kindMoved }
func (Query) kind() byte      { return kindQuery }
func (Page) kind() byte       { return kindPage }
func (Seek) kind() byte       { return kindSeek }
func (Seeking) kind() byte    { return kindSeeking }

// Encode cannot fail: each type is of a fixed size, or plain JSON.
func Encode(m Message) []byte {
	var fixed, text any = m, nil
	if p, ok := m.(Publish); ok {
		fixed, text = p.Register, p.Advert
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

// Decode reads a message from anyone. It fails with ErrVersion or ErrBadMessage.
func Decode(b []byte) (Message, error) {
	if len(b) > 0 && b[0] != version {
		return nil, CheckVersions(wire.Versions{int(b[0])})
	}
	if len(b) < 2 {
		return nil, ErrBadMessage
	}
	switch body := b[2:]; b[1] {
	case kindRefusal:
		return Refusal(body), nil
	case kindRegister:
		return decodeBody[Register](body)
	case kindRegistered:
		return decodeBody[Registered](body)
	case kindKnock:
		return decodeBody[Knock](body)
	case kindOpened:
		return decodeBody[Opened](body)
	case kindHello:
		return decodeJSON[Hello](body)
	case kindWelcome:
		return decodeJSON[Welcome](body)
	case kindPublish:
		var p Publish
		if n, err := binary.Decode(body, binary.BigEndian, &p.Register); err == nil && json.Unmarshal(body[n:], &p.Advert) == nil {
			return p, nil
		}
	case kindMoved:
		return decodeJSON[Moved](body)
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

func decodeJSON[M Message](body []byte) (Message, error) {
	var m M
	if json.Unmarshal(body, &m) != nil {
		return nil, ErrBadMessage
	}
	return m, nil
}

func decodeBody[M Message](body []byte) (Message, error) {
	var m M
	if n, err := binary.Decode(body, binary.BigEndian, &m); err != nil || n != len(body) {
		return nil, ErrBadMessage
	}
	return m, nil
}

// IsLater reports whether a request is of a kind that a later release has added.
func IsLater(request []byte) bool {
	return len(request) >= 2 && request[0] == version && request[1] >= kinds
}
