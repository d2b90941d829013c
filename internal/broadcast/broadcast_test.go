package broadcast_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/broadcast"
)

const (
	tick  = time.Second / 60
	delay = 3 // ticks each way
)

// crowd is a sender and its receivers. Packets are lost before they are copied, and after.
type crowd struct {
	broadcast.Sender
	rng           *rand.Rand
	before, after float64
	now           int
	due           map[int][]func()
	receivers     []*broadcast.Receiver
	got           [][]byte
	written       []byte
	sent          int
}

func newCrowd(receivers int, before, after float64) *crowd {
	c := &crowd{rng: rand.New(rand.NewPCG(1, 2)), before: before, after: after, due: map[int][]func(){}}
	for range receivers {
		c.join()
	}
	return c
}

func (c *crowd) time() time.Duration { return time.Duration(c.now) * tick }

func (c *crowd) join() {
	c.receivers, c.got = append(c.receivers, broadcast.NewReceiver(c.Add(c.time(), len(c.receivers)))), append(c.got, nil)
}

func (c *crowd) later(f func()) {
	if at := c.now + delay + c.rng.IntN(20)/19; c.rng.Float64() >= c.after {
		c.due[at] = append(c.due[at], f)
	}
}

func (c *crowd) Multicast(peers []int, packet []byte) {
	c.sent += len(packet) + 60
	if packet = bytes.Clone(packet); c.rng.Float64() >= c.before {
		for _, peer := range peers {
			c.later(func() { c.receivers[peer].Receive(packet) })
		}
	}
}

func (c *crowd) Send(peer int, packet []byte) { c.Multicast([]int{peer}, packet) }
func (c *crowd) Room(int) int                 { return 4000 }
func (c *crowd) RTT(int) time.Duration        { return 2 * delay * tick }

func (c *crowd) run(ticks, bytesEach int) {
	for range ticks {
		for range bytesEach {
			c.written = append(c.written, byte(c.rng.Uint32()))
		}
		c.Write(c.written[len(c.written)-bytesEach:])
		c.Flush(c.time(), c, 4000)
		c.now++
		for _, f := range c.due[c.now] {
			f()
		}
		for peer, r := range c.receivers {
			c.got[peer] = append(c.got[peer], r.Peek()...)
			r.Discard(len(r.Peek()))
			if status, ok := r.AppendStatus(c.time(), nil); ok {
				c.later(func() { c.Receive(peer, status) })
			}
		}
	}
}

func TestEveryoneGetsAllFromWhereItJoinedToWhereItIsFinished(t *testing.T) {
	c := newCrowd(5, 0.1, 0.2)
	c.run(100, 2500)
	joined := len(c.written)
	c.join()
	c.run(100, 30)
	finished := c.Finish(0)
	c.receivers[0].Expect(finished)
	c.run(100, 700)
	c.run(600, 0)
	for peer, want := range map[int][]byte{0: c.written[:finished], 1: c.written, 4: c.written, 5: c.written[joined:]} {
		if !bytes.Equal(c.got[peer], want) {
			t.Errorf("peer %d has %d bytes of %d", peer, len(c.got[peer]), len(want))
		}
	}
	c.Remove(0)
	before := c.sent
	if c.run(120, 0); c.sent != before || c.Held() > broadcast.MaxPacket || c.Lag(c.time(), 1) > tick {
		t.Errorf("at rest it has sent %d bytes, holds %d, and sees a lag of %v", c.sent-before, c.Held(), c.Lag(c.time(), 1))
	}
}

func TestLossCostsLittleForACrowd(t *testing.T) {
	for name, c := range map[string]struct {
		*crowd
		bytes int
	}{"small packets, lost apart": {newCrowd(64, 0, 0.02), 30}, "large ones, lost for all": {newCrowd(64, 0.05, 0), 600}} {
		c.run(1200, c.bytes)
		if floor := 1200 * (c.bytes + 60); c.sent > floor*17/10 || slices.ContainsFunc(c.got, func(got []byte) bool { return len(got) < 1170*c.bytes }) {
			t.Errorf("%s: %d bytes, against a floor of %d", name, c.sent, floor)
		}
	}
}

func FuzzReceive(f *testing.F) {
	f.Add([]byte{5, 1, 2, 3}, []byte{0, 0, 9, 3, 200, 1})
	f.Fuzz(func(t *testing.T, packet, status []byte) {
		c := newCrowd(2, 0, 0)
		c.run(5, 100)
		c.receivers[0].Receive(packet)
		c.Receive(0, status)
		if c.run(30, 0); !bytes.Equal(c.got[1], c.written) {
			t.Error("one receiver has spoilt another's stream")
		}
	})
}
