package match

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
)

const (
	inputChannel   path.Channel = 1 // lockstep's packets
	worldChannel   path.Channel = 3 // replica's packets
	controlChannel path.Channel = 2 // messages that are repeated until they have their effect

	datagramChannel path.Channel = 4 // the game's own bytes
)

// On controlChannel and on streams alike, a message is:
//
//	[1 form][4 the sender's lineage, or 0 from a joiner][body]
const (
	formJSON  byte = iota // a message
	formRaft              // for roster.Log
	formChunk             // of a state: [4 transfer][zstd frame]

	envelopeSize = 5
)

// message has one field set, but for Space.
type message struct {
	// At the door, on a stream.
	Hello    *hello   `json:",omitempty"`
	Wait     bool     `json:",omitzero"`
	Redirect *Door    `json:",omitempty"`
	Refusal  *refusal `json:",omitempty"`
	Welcome  *welcome `json:",omitempty"`

	// Between members, on a stream. Keys is a path.KeyShare, and comes with its sender's Space.
	Space  int         `json:",omitzero"`
	Keys   []byte      `json:",omitempty"`
	Remove *removal    `json:",omitempty"`
	Accuse wire.ID     `json:",omitzero"`
	Wish   *wishes     `json:",omitempty"`
	Links  *links      `json:",omitempty"`
	Want   *want       `json:",omitempty"`
	Offer  *stateOffer `json:",omitempty"`
	Got    *got        `json:",omitempty"`

	// In datagrams. Bye and Out, which cannot be repeated, take the stream as well.
	Pulse  *pulse       `json:",omitempty"`
	Open   *sealOpening `json:",omitempty"`
	Report *sealReport  `json:",omitempty"`
	Poll   *poll        `json:",omitempty"`
	Vote   *vote        `json:",omitempty"`
	Bye    bool         `json:",omitzero"`
	Out    *roster.Why  `json:",omitempty"`
}

func (m *Match) envelope(form byte, body []byte) []byte {
	var lineage uint32
	if m.roster != nil {
		lineage = m.roster.Lineage
	}
	b := append(make([]byte, 0, envelopeSize+len(body)), form)
	return append(binary.BigEndian.AppendUint32(b, lineage), body...)
}

func (m *Match) encode(msg message) []byte {
	body, err := json.Marshal(msg)
	if err != nil {
		m.log.Error("cannot encode a message", "error", err)
	}
	return m.envelope(formJSON, body)
}

func (m *Match) post(to wire.ID, msg message) { m.net.Streams.Post(to, m.encode(msg)) }

func (m *Match) send(to wire.ID, msg message) {
	m.net.Router.Send(m.now, to, controlChannel, m.encode(msg))
}

// lastWordCopies gets a datagram through at 20% loss 99 times in 100.
const lastWordCopies = 3

func (m *Match) sendLastWord(to wire.ID, msg message) {
	for range lastWordCopies {
		m.send(to, msg)
	}
	m.post(to, msg)
}

func (m *Match) sendRaft(to wire.ID, body []byte) {
	if m.other(to) == nil {
		return
	}
	if b := m.envelope(formRaft, body); len(b) <= wire.MaxPayload {
		m.net.Router.Send(m.now, to, controlChannel, b)
	} else {
		m.net.Streams.Post(to, b)
	}
}

// dispatch takes a message from a stream or from controlChannel.
func (m *Match) dispatch(from wire.ID, b []byte, stream bool) {
	o := m.other(from)
	switch {
	case o != nil && o.shunned():
		return
	case len(b) > 0 && b[0] > formChunk: // a later release's
		m.malformed++
		return
	case len(b) < envelopeSize:
		m.blame(o, "a message that cannot be read")
		return
	}
	form, lineage, body := b[0], binary.BigEndian.Uint32(b[1:]), b[envelopeSize:]
	var msg message
	ok := true
	if form == formJSON {
		msg, ok = decodeMessage(body)
	}
	if !ok {
		m.blame(o, "a message that cannot be read")
		return
	}
	switch impossible := msg.impossible(from); {
	case m.ended != nil:
	case m.roster == nil:
		m.answered(from, msg)
	case o == nil:
		m.fromCaller(from, msg)
	case impossible != "":
		m.blame(o, impossible)
	case stream && msg.Hello != nil:
		m.helloAgain(o, *msg.Hello)
	case stream && msg.Keys != nil:
		o.foreign, o.unplaced = msg.Space != o.Space, false
		m.acceptKeys(o.ID, msg.Keys, m.roster)
	case msg.Bye:
		o.gone = cmp.Or(o.gone, &roster.Why{Reason: roster.Quit})
	case lineage != m.roster.Lineage:
		if stream && msg.Welcome != nil {
			m.followFounder(o, *msg.Welcome)
		}
	case form == formRaft:
		o.unplaced = false
		switch err := m.book.Receive(m.now, o.ID, body, m.disloyal()); {
		case errors.Is(err, roster.ErrForged):
			m.blame(o, "an impossible message for the roster's log")
		case errors.Is(err, roster.ErrContested):
			m.vitals.contested = m.now + pulseLife
		case err != nil:
			m.malformed++
		}
		m.sign(o, false)
	case form == formChunk:
		m.takeChunk(o, body)
	default:
		m.fromMember(o, msg)
	}
	m.govern()
}

func (m *Match) fromMember(o *other, msg message) {
	switch {
	case msg.Pulse != nil:
		m.pulsed(o, *msg.Pulse)
	case msg.Open != nil:
		m.sealOpened(o, *msg.Open)
	case msg.Report != nil:
		m.sealReported(o, *msg.Report)
	case msg.Out != nil && (o.ID == m.roster.Host || o.ID == m.book.Leader()):
		m.end(*msg.Out)
	case msg.Remove != nil && o.ID == m.roster.Host:
		m.takeRemoval(*msg.Remove)
	case msg.Accuse != wire.Node:
		m.accused(o, m.other(msg.Accuse))
	case msg.Wish != nil:
		o.wishes = *msg.Wish
	case msg.Poll != nil:
		m.polled(o, *msg.Poll)
	case msg.Vote != nil:
		m.voted(o, *msg.Vote)
	case msg.Links != nil:
		o.links = *msg.Links
	case msg.Want != nil:
		m.wanted(o, *msg.Want)
	case msg.Offer != nil:
		m.offered(o, *msg.Offer)
	case msg.Got != nil:
		m.acknowledged(o, *msg.Got)
	}
}
