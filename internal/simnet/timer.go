package simnet

import "time"

// Timer calls a function at a moment of virtual time.
type Timer struct {
	net   *Network
	f     func()
	index int // in the network's queue, or stopped
}

const stopped = -1

// NewTimer returns a stopped timer that will call f.
func (n *Network) NewTimer(f func()) *Timer { return &Timer{net: n, f: f, index: stopped} }

// Reset sets the timer to fire once, when Now is at, in place of any earlier
// setting. A time in the past counts as now. Timers set for the same time fire
// in the order in which they were set.
func (t *Timer) Reset(at time.Duration) {
	n := t.net
	if t.index == stopped {
		t.index = len(n.queue)
		n.queue = append(n.queue, entry{})
	}
	n.order++
	n.queue.place(t.index, entry{max(at, n.now), n.order, t})
}

// Stop keeps the timer from firing until the next Reset.
func (t *Timer) Stop() {
	if t.index == stopped {
		return
	}
	q := t.net.queue
	last := q[len(q)-1]
	t.net.queue = q[:len(q)-1]
	if last.timer != t {
		t.net.queue.place(t.index, last)
	}
	t.index = stopped
}

type entry struct {
	at    time.Duration
	order uint64
	timer *Timer
}

func (e entry) before(other entry) bool {
	return e.at < other.at || e.at == other.at && e.order < other.order
}

// queue is a binary heap of the running timers. A simulation spends much of
// its time here, so it does without container/heap's indirect calls.
type queue []entry

// place overwrites position i with e, and restores the heap's order.
func (q queue) place(i int, e entry) {
	for parent := (i - 1) / 2; i > 0 && e.before(q[parent]); parent = (i - 1) / 2 {
		q.set(i, q[parent])
		i = parent
	}
	for child := 2*i + 1; child < len(q); child = 2*i + 1 {
		if child+1 < len(q) && q[child+1].before(q[child]) {
			child++
		}
		if !q[child].before(e) {
			break
		}
		q.set(i, q[child])
		i = child
	}
	q.set(i, e)
}

func (q queue) set(i int, e entry) { q[i], e.timer.index = e, i }
