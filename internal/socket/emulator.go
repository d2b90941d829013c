package socket

import (
	"container/heap"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/guard"
	"github.com/tandem/tandem/internal/wire"
)

// maxHeld is two seconds of a 16-player mesh at 240 ticks a second. Beyond it
// the emulator drops datagrams, as a router with a full queue does.
const maxHeld = 8192

// Emulator queues, delays, drops, duplicates and reorders what is sent through it.
type Emulator struct {
	out        wire.Sockets
	began      time.Time
	due        *time.Timer
	stop, done chan struct{}

	mu     sync.Mutex
	random *rand.Rand
	queue  emulate.Bottleneck
	shaper *emulate.Shaper
	passes func(to netip.AddrPort) bool // nil for everything
	held   schedule
	free   []*delayed
	count  uint64
	closed bool
}

type delayed struct {
	at       time.Time
	order    uint64 // breaks ties, which a coarse clock makes common
	to       wire.Addr
	ttl      int // 0 for the usual
	datagram []byte
}

// Emulate puts conditions, which must be valid, in front of out.
func Emulate(out wire.Sockets, c emulate.Conditions, seed uint64) *Emulator {
	e := &Emulator{
		out:    out,
		began:  time.Now(),
		due:    time.NewTimer(0),
		stop:   make(chan struct{}),
		done:   make(chan struct{}),
		random: rand.New(rand.NewPCG(seed, 0)),
	}
	e.Set(c, nil)
	go func() {
		defer guard.Catch()
		e.run()
	}()
	return e
}

// Set changes the conditions, which must be valid, for what is sent from now on. Unless
// passes is nil, a datagram that it refuses is lost. It must not block or call the Emulator.
func (e *Emulator) Set(c emulate.Conditions, passes func(to netip.AddrPort) bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.shaper, e.passes = emulate.NewShaper(c, e.random), passes
	e.queue.Set(time.Since(e.began), c, e.random)
}

// Send keeps a copy of the datagram until its time comes.
func (e *Emulator) Send(to wire.Addr, datagram []byte) { e.SendShort(to, datagram, 0) }

// SendShort is Send with a TTL.
func (e *Emulator) SendShort(to wire.Addr, datagram []byte, ttl int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Since(e.began)
	if e.passes != nil && !e.passes(to.AddrPort) || len(e.held) == maxHeld || e.queue.Full(now) {
		return
	}
	leaves := e.queue.Pass(now, emulate.HeaderBytes+len(datagram))
	delays, copies := e.shaper.Fate()
	for _, delay := range delays[:copies] {
		if e.closed || len(e.held) == maxHeld {
			return
		}
		var d *delayed
		if last := len(e.free) - 1; last >= 0 {
			d, e.free = e.free[last], e.free[:last]
		} else {
			d = new(delayed)
		}
		e.count++
		*d = delayed{e.began.Add(leaves + delay), e.count, to, ttl, append(d.datagram[:0], datagram...)}
		heap.Push(&e.held, d)
		if e.held[0] == d {
			e.due.Reset(leaves + delay - now)
		}
	}
}

// Release drops what waits to leave by the socket, which would open it again.
func (e *Emulator) Release(socket uint16) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if socket != 0 {
		e.held = slices.DeleteFunc(e.held, func(d *delayed) bool { return d.to.Socket == socket })
		heap.Init(&e.held)
		e.out.Release(socket)
	}
}

func (e *Emulator) run() {
	defer close(e.done)
	defer e.due.Stop()
	for {
		select {
		case <-e.stop:
			return
		case <-e.due.C:
			for e.sendNext() {
				continue
			}
		}
	}
}

// sendNext reports whether a datagram was due. It sends under the lock, so that
// Release cannot overtake it.
func (e *Emulator) sendNext() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.held) == 0 {
		return false
	}
	d := e.held[0]
	if wait := time.Until(d.at); wait > 0 {
		e.due.Reset(wait)
		return false
	}
	heap.Pop(&e.held)
	if d.ttl > 0 {
		e.out.SendShort(d.to, d.datagram, d.ttl)
	} else {
		e.out.Send(d.to, d.datagram)
	}
	e.free = append(e.free, d)
	return true
}

// Close drops what is still on its way. It does not close out.
func (e *Emulator) Close() {
	e.mu.Lock()
	if !e.closed {
		e.closed = true
		close(e.stop)
	}
	e.mu.Unlock()
	<-e.done
}

// schedule is a heap, soonest first.
type schedule []*delayed

func (s *schedule) Len() int      { return len(*s) }
func (s *schedule) Swap(i, j int) { (*s)[i], (*s)[j] = (*s)[j], (*s)[i] }

func (s *schedule) Less(i, j int) bool {
	a, b := (*s)[i], (*s)[j]
	return a.at.Before(b.at) || a.at.Equal(b.at) && a.order < b.order
}

func (s *schedule) Push(x any) {
	d, _ := x.(*delayed)
	*s = append(*s, d)
}

func (s *schedule) Pop() any {
	d := (*s)[len(*s)-1]
	*s = (*s)[:len(*s)-1]
	return d
}
