package gateway

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pion/dtls/v3"

	"github.com/tandem/tandem/internal/guard"
	"github.com/tandem/tandem/internal/sctp"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// handshakePatience allows for several lost flights on a slow link.
	handshakePatience = 10 * time.Second
	// handshakeBytes is a dozen times a browser's part. DTLS would hold 2 MB of fragments.
	handshakeBytes = 32 << 10
	// idleLimit is longer than a page keeps a channel that it does not use.
	idleLimit = 30 * time.Second
	// ackDelay lets a SACK wait for a message to ride on, at 30 or more ticks a second. A browser waits ten times as long.
	ackDelay = 40 * time.Millisecond
	// maxRecord is as much as DTLS reads.
	maxRecord = 8 << 10
)

// channel is one browser's data channel, from its first DTLS record on.
type channel struct {
	addr    wire.Addr
	records *recordConn
	end     context.CancelFunc
	open    atomic.Bool
	spent   atomic.Int64 // bytes that have come before it was open

	mu          sync.Mutex
	association *sctp.Association
	acking      *time.Timer
	armed       bool
}

func newChannel(addr wire.Addr, out wire.Sender, end context.CancelFunc) *channel {
	return &channel{addr: addr, records: newRecordConn(addr, out), end: end}
}

func (c *channel) arrive(datagram []byte) {
	switch open := c.open.Load(); {
	case open && hasPlainAlert(datagram):
	case open || c.spent.Add(int64(len(datagram))) <= handshakeBytes:
		c.records.arrive(datagram)
	}
}

// run makes the handshake and then, if the channel is admitted, delivers its messages until it ends.
func (c *channel) run(life context.Context, admit func() bool, deliver func(wire.Addr, []byte)) {
	conn, err := dtls.ServerWithOptions(c.records, c.records.remote, serverOptions()...)
	if err != nil {
		return
	}
	defer conn.Close()
	patience, cancel := context.WithTimeout(life, handshakePatience)
	defer cancel()
	if conn.HandshakeContext(patience) != nil {
		return
	}
	c.association = sctp.New(func(packet []byte) { _, _ = conn.Write(packet) }) // an error is a lost datagram
	c.acking = time.AfterFunc(ackDelay, c.acknowledge)
	defer c.acking.Stop()
	if !admit() {
		return
	}
	idle := time.AfterFunc(idleLimit, c.end)
	defer idle.Stop()
	defer context.AfterFunc(life, func() { _ = conn.SetReadDeadline(time.Now()) })()

	var messages [][]byte
	for buf, alive := make([]byte, maxRecord), true; alive && life.Err() == nil; {
		n, err := conn.Read(buf)
		if isFinal(err) {
			return
		} else if err != nil {
			continue
		}
		idle.Reset(idleLimit)
		messages, alive = c.unpack(messages[:0], buf[:n])
		for _, m := range messages {
			deliver(c.addr, m)
		}
	}
}

func (c *channel) unpack(messages [][]byte, packet []byte) (_ [][]byte, alive bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	messages, alive = c.association.Receive(messages, packet)
	if c.association.Owes() && !c.armed {
		c.armed = true
		c.acking.Reset(ackDelay)
	}
	return messages, alive
}

func (c *channel) acknowledge() {
	defer guard.Catch()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.armed = false
	c.association.Flush()
}

func (c *channel) send(datagram []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.association.Send(datagram)
	if c.armed && !c.association.Owes() {
		c.armed = !c.acking.Stop()
	}
}
