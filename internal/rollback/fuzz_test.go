package rollback

import (
	"bytes"
	"testing"
	"time"
)

// The peers of a servedMatch.
const (
	servingHost = iota
	servedGuest
	follower
)

// servedMatch is a host, a guest and a spectator whose packets arrive within the tick.
type servedMatch struct {
	t        testing.TB
	now      time.Duration
	sessions [3]*Session
	flight   []flyingPacket
}

type flyingPacket struct {
	from, to int
	bytes    []byte
}

func newServedMatch(t testing.TB) *servedMatch {
	m := &servedMatch{t: t}
	seats := []Seat{{State: Present, Source: servingHost}, {State: Present, Player: 1, Source: servedGuest}}
	for self, own := range []uint64{1, 2, 0} {
		view := View{Present: []int{servingHost, servedGuest}, Followers: []int{follower}, Own: own, Eras: []Era{{Served: true, Seats: seats}}}
		var err error
		m.sessions[self], err = New(Config{
			Rules: Rules{TickRate: 50, Window: 8}, Self: self, View: view, Spectate: self == follower,
			Send: func(to int, packet []byte) {
				if len(packet) > MaxPacket {
					t.Fatalf("a packet of %d bytes", len(packet))
				}
				m.flight = append(m.flight, flyingPacket{self, to, bytes.Clone(packet)})
			},
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	m.run(20)
	for seat, size := range []int{8, 2 * chunkSize} {
		if err := m.sessions[seat].SendCommand(seat, make([]byte, size)); err != nil {
			t.Fatal(err)
		}
	}
	return m
}

// run plays so many ticks, and returns their packets.
func (m *servedMatch) run(ticks int) (sent []flyingPacket) {
	for range ticks {
		m.now += 20 * time.Millisecond
		for _, s := range m.sessions {
			input := bytes.Repeat([]byte{byte(m.now >> 20)}, 6)
			confirmed := s.timeline.confirmed
			tick, err := s.Advance(m.now, [][]byte{input}[:s.own.Len()]...)
			if err != nil || tick.Confirmed < confirmed || tick.Frame-tick.Confirmed > s.rules.Window {
				m.t.Fatalf("peer %d, which had confirmed %d: %+v, %v", s.self, confirmed, tick, err)
			}
			for len(s.Owed()) > 0 {
				_ = s.Saved(s.Owed()[0], 0)
			}
		}
		for _, p := range m.flight {
			_ = m.sessions[p.to].Receive(m.now, p.from, p.bytes)
		}
		sent = append(sent, m.flight...)
		m.flight = nil
	}
	return sent
}

// Package lockstep fuzzes a mesh. A serving host, its guests and its followers read other parts of a packet.
func FuzzServed(f *testing.F) {
	m := newServedMatch(f)
	for _, p := range m.run(12) {
		f.Add(uint8(p.from), uint8(p.to), p.bytes)
	}
	if m.sessions[follower].Settled() == 0 || m.sessions[servedGuest].PendingCommands() > 0 {
		f.Fatal("the seeds are not those of a running match")
	}
	f.Fuzz(func(t *testing.T, from, to uint8, packet []byte) {
		m := newServedMatch(t)
		for range 3 {
			_ = m.sessions[to%3].Receive(m.now, int(from%3), packet)
			m.run(6)
		}
	})
}

func FuzzBatch(f *testing.F) {
	f.Add([]byte("\x03buy\x04sell\x09cut"))
	f.Fuzz(func(t *testing.T, data []byte) {
		total := 0
		for _, c := range newBatch(data).appendCommands(nil, 0) {
			total += 1 + len(c.Data)
			if len(c.Data) == 0 || len(c.Data) > MaxCommand || cap(c.Data) != len(c.Data) || total > len(data) {
				t.Fatalf("%x has the command %x", data, c.Data)
			}
		}
	})
}
