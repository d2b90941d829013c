package simnet

import (
	"time"

	"github.com/tandem/tandem/internal/emulate"
)

// Line is one direction of a machine's access link. All that the machine sends beyond its
// LAN shares one, and all that it receives from there the other.
type Line struct {
	net *Network
	hop
	offered int
}

// Uplink is the line that the machine sends by.
func (m *Machine) Uplink() *Line { return &m.up }

// Downlink is the line that the machine receives by.
func (m *Machine) Downlink() *Line { return &m.down }

// Set gives the line conditions, which add to those of the way beyond it.
func (l *Line) Set(c emulate.Conditions) { l.set(l.net, c) }

// Follow gives the line the capacity of a trace, from now on.
func (l *Line) Follow(t emulate.Trace, queue time.Duration) {
	l.queue.Follow(l.net.now, t.Capacity(), t.Rate(), queue)
}

// Wait is how long a packet would have to queue now.
func (l *Line) Wait() time.Duration { return l.queue.Wait(l.net.now) }

// Offered counts the machine's bytes that have come to the line, dropped or not.
func (l *Line) Offered() int { return l.offered }

func (l *Line) carry(bytes int, tcp bool) (exits [2]time.Duration, copies int) {
	l.offered += bytes
	return l.cross(l.net.now, bytes, tcp)
}
