package control

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/wire"
)

// The channels of a link between members. States take path.Bulk.
const (
	InputChannel    path.Channel = 1 // the rollback session's packets
	Channel         path.Channel = 2 // the messages of this package
	EntityChannel   path.Channel = 3 // package replica's packets
	DatagramChannel path.Channel = 4 // the game's own bytes
)

// Form says how a message's body is to be read. On Channel and on streams alike, a message is:
//
//	[1 form][4 the sender's lineage, or 0 from a joiner][body]
type Form byte

// The forms.
const (
	JSON Form = iota // a Message
	Raft             // for roster.Log

	envelopeSize = 5
)

// Envelope is a message as it has arrived.
type Envelope struct {
	Form    Form
	Lineage uint32
	Body    []byte
	Message // if the form is JSON
}

// The errors of Parse. Only ErrUnreadable is the sender's fault.
var (
	ErrUnreadable = errors.New("a message that cannot be read")
	ErrLaterForm  = errors.New("a message in a later release's form")
)

// Parse reads a message. The body points into b.
func Parse(b []byte) (e Envelope, err error) {
	switch {
	case len(b) > 0 && Form(b[0]) > Raft:
		return e, ErrLaterForm
	case len(b) < envelopeSize:
		return e, ErrUnreadable
	}
	e.Form = Form(b[0])
	e.Lineage = binary.BigEndian.Uint32(b[1:])
	e.Body = b[envelopeSize:]
	if e.Form == JSON {
		e.Message, err = decode(e.Body)
	}
	return e, err
}

// decode reads JSON. Of a hello or a refusal in versions that we do not speak it reads only those, since
// the rest may have any form.
func decode(body []byte) (msg Message, err error) {
	if json.Unmarshal(body, &msg) == nil {
		return msg, nil
	}
	var bare struct {
		Hello, Refusal *struct{ Protocols wire.Versions }
	}
	switch {
	case json.Unmarshal(body, &bare) != nil:
	case bare.Hello != nil && !Protocols.Shares(bare.Hello.Protocols):
		return Message{Hello: &Hello{Protocols: bare.Hello.Protocols}}, nil
	case bare.Refusal != nil && !Protocols.Shares(bare.Refusal.Protocols):
		return Message{Refusal: &Refusal{Protocols: bare.Refusal.Protocols}}, nil
	}
	return Message{}, ErrUnreadable
}

// Streams carries messages reliably and in order, on one authenticated connection for each other member.
// No method blocks or calls back.
type Streams interface {
	// Dial is answered by the match's Connected or Disconnected.
	Dial(to wire.ID, expect wire.Identity)
	// Post keeps the message, or drops it if there is no connection.
	Post(to wire.ID, message []byte)
	// Hangup closes a connection once what was posted has gone. Disconnected does not follow.
	Hangup(id wire.ID)
}

// Datagrams carries payloads that may be lost. A path.Router does that.
type Datagrams interface {
	Send(now time.Duration, to wire.ID, channel path.Channel, payload []byte)
}

// Sender puts messages in their envelopes, and on the network.
type Sender struct {
	Streams   Streams
	Datagrams Datagrams
	Lineage   uint32

	repeats repeats
}

// Wrap returns a body in its envelope.
func (s *Sender) Wrap(form Form, body []byte) []byte {
	b := append(make([]byte, 0, envelopeSize+len(body)), byte(form))
	return append(binary.BigEndian.AppendUint32(b, s.Lineage), body...)
}

// Encode returns a message in its envelope.
func (s *Sender) Encode(msg Message) []byte {
	body, _ := json.Marshal(msg) // it holds nothing that JSON lacks
	return s.Wrap(JSON, body)
}

// Post puts a message on the stream.
func (s *Sender) Post(to wire.ID, msg Message) { s.Streams.Post(to, s.Encode(msg)) }

// Send puts a message in a datagram.
func (s *Sender) Send(now time.Duration, to wire.ID, msg Message) {
	s.send(now, to, s.Encode(msg))
}

func (s *Sender) send(now time.Duration, to wire.ID, message []byte) {
	if s.repeats.admit(now, to, message) {
		s.Datagrams.Send(now, to, Channel, message)
	}
}

// SendLast is for a message that cannot be repeated later. Three datagrams get it through at 20% loss 99
// times in 100, and it takes the stream too.
func (s *Sender) SendLast(now time.Duration, to wire.ID, msg Message) {
	message := s.Encode(msg)
	for range 3 {
		s.Datagrams.Send(now, to, Channel, message)
	}
	s.Streams.Post(to, message)
}

// SendRaft sends a message of the roster's log, on the stream if it is too long for a datagram.
func (s *Sender) SendRaft(now time.Duration, to wire.ID, body []byte) {
	if b := s.Wrap(Raft, body); len(b) <= wire.MaxPayload {
		s.send(now, to, b)
	} else {
		s.Streams.Post(to, b)
	}
}
