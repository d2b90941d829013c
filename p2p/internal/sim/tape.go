package sim

import (
	"errors"
	"time"

	"github.com/tandem/tandem/internal/wire"
)

// Tape is all that has happened to one machine over some time. A world with the same seed gets to the
// same state, keys included, so there the machine can live through it again with nothing else running.
type Tape struct {
	events    []event
	datagrams []byte      // of the arrivals, end to end
	senders   []wire.Addr // each differs from the one before
	sent      traffic
}

type event struct {
	at   time.Duration // by the machine's clock
	kind eventKind
	size uint16
	from uint32 // in senders
}

type eventKind uint8

const (
	arrival eventKind = iota
	timeout
	turn // of the game
)

type traffic struct{ packets, bytes int }

func (t *traffic) add(datagram []byte) {
	t.packets++
	t.bytes += len(datagram)
}

// rerun is where a machine stands in a Tape.
type rerun struct {
	now  time.Duration
	sent traffic
}

// Record begins a tape, which grows for as long as the machine runs.
func (m *Machine) Record() *Tape {
	m.tape = &Tape{senders: []wire.Addr{{}}}
	return m.tape
}

// NoteTurn says that the game is about to take a turn.
func (m *Machine) NoteTurn() { m.note(turn, wire.Addr{}, nil) }

func (m *Machine) note(kind eventKind, from wire.Addr, datagram []byte) {
	t := m.tape
	if t == nil {
		return
	}
	if kind == arrival && from != t.senders[len(t.senders)-1] {
		t.senders = append(t.senders, from)
	}
	t.events = append(t.events, event{m.Now(), kind, uint16(len(datagram)), uint32(len(t.senders) - 1)})
	t.datagrams = append(t.datagrams, datagram...)
}

// Send implements wire.Sender.
func (m *Machine) Send(to wire.Addr, datagram []byte) {
	if m.rerun != nil {
		m.rerun.sent.add(datagram)
		return
	}
	if m.tape != nil {
		m.tape.sent.add(datagram)
	}
	m.Machine.Send(to, datagram)
}

// Rerun uses a tape up, and leaves the machine off. What it sends goes nowhere.
func (m *Machine) Rerun(t *Tape, takeTurn func()) error {
	m.Kill()
	m.rerun = &rerun{}
	for i := range t.events {
		e := &t.events[i]
		m.rerun.now = e.at
		switch e.kind {
		case arrival:
			m.receive(t.senders[e.from], t.datagrams[:e.size:e.size])
			t.datagrams = t.datagrams[e.size:]
		case timeout:
			m.tick()
		case turn:
			takeTurn()
		}
	}
	t.events = nil
	if m.rerun.sent != t.sent {
		return errors.New("the peer did not send what it sent on the tape; both runs need the same seed and the same calls")
	}
	return nil
}
