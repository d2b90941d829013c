package congestion

import (
	"slices"
	"time"
)

const (
	// These are for all of an uplink's windows together: the bytes that may be in flight before anything is
	// known, the bytes by which they grow at least in a round trip, and the bytes a second that they keep
	// whatever else is on the line.
	firstSize, step, leastRate = 6 << 10, 200, 8 << 10
	// These are for each window. The largest fills 10 MB/s at a round trip of 100 ms.
	leastFirstSize, leastSize, mostSize = 2 << 10, 200, 1 << 20

	// leastLinkRate is the bytes a second that each keeps, however many there are. With less, a window gets too few
	// receipts to tell jitter and random loss from congestion, and never grows again.
	leastLinkRate = 2 << 10

	// Room is saved up until it is worthSending, so that little of a thin link goes to headers.
	worthSending = 400
	// idleAfter is the pause after which a link's last size says nothing.
	idleAfter = 5 * time.Second
	// A window that is full asks for a receipt after a round trip and a bit, but within these bounds.
	leastPoll, mostPoll = 20 * time.Millisecond, 250 * time.Millisecond
	// One packet in every marksPerWindow-th of the window is marked, and maxMarks of them are remembered.
	marksPerWindow, maxMarks = 8, 64
)

// mark is a packet that asks for a receipt.
type mark struct {
	number  uint16
	packets uint16 // sent on the link so far
	bytes   int64  // sent under the window so far
	at      time.Duration
}

// Window bounds the bytes in flight on one link.
type Window struct {
	// OverTCP says that some of the route is a TCP connection.
	OverTCP bool

	uplink *Uplink
	size   float64 // 0 while it is still its share of firstSize
	delay  delay
	loss   loss
	stream stream

	sent, marked int64 // bytes so far, and up to the last mark
	restarted    int64 // bytes up to the last Restart
	delivered    int64 // bytes that the receipts have accounted for, less the share that was lost
	lastSent     time.Duration
	granted      time.Duration // when it last had Room
	lastMarked   time.Duration
	marks        []mark // that await their receipts
	answered     mark   // the newest that has had one
	arrived      uint16 // packets at the far side, by that receipt

	pacer pacer
	growth
	untried untried
	cutAt   int64         // what was sent up to here says nothing of the present size
	peak    int64         // the most in flight lately
	blamed  time.Duration // when there last was no queue, or one that a cut could still shorten
}

// Restart forgets what has been learnt, as when the link has moved to another route.
func (w *Window) Restart() {
	w.size, w.growth, w.delay, w.loss, w.restarted = 0, growth{starting: true}, delay{}, loss{}, w.sent
	w.marks, w.answered.bytes, w.marked, w.cutAt, w.peak = w.marks[:0], w.sent, w.sent, w.sent, 0
	w.stream = stream{}
}

func (w *Window) idle(now time.Duration) bool { return now-w.lastSent > idleAfter }

// wake restarts a window that has been idle.
func (w *Window) wake(now time.Duration) {
	if w.idle(now) && w.sent != w.restarted {
		w.Restart()
	}
}

func (w *Window) inFlight() int64 { return w.sent - w.answered.bytes }

func (w *Window) limit(now time.Duration) float64 {
	if w.size > 0 {
		return w.size
	}
	return max(firstSize*w.uplink.share(now), leastFirstSize)
}

// Expect gives the round trip that probes have found with an empty queue. The first receipts may wait behind
// the packets of other links, and a window that took that for its base would crowd those out.
func (w *Window) Expect(now, base time.Duration) {
	w.wake(now)
	if w.sent == w.restarted && w.uplink.busy(now, w) > 0 {
		w.delay.base = base
	}
}

// Room is how many more bytes may be sent. One packet may overdraw it while it is above 0.
func (w *Window) Room(now time.Duration) int {
	w.wake(now)
	limit := w.limit(now)
	w.pacer.earn(now, w.pace(now), w.burst(now))
	w.uplink.earn(now)
	room := min(limit-float64(w.inFlight()), w.pacer.credit)
	switch {
	case !w.delay.known():
		room = limit - float64(w.inFlight())
	case w.starting:
	case w.uplink.pacer.credit <= 0 && now-w.granted < 2*w.delay.mean:
		return 0 // so that links take turns, and do not all send in one tick
	}
	if room < leastRoom(limit) {
		return 0
	}
	w.granted = now
	return int(room)
}

// leastRoom is the room that a window of this size saves up before it grants any.
func leastRoom(limit float64) float64 { return min(limit/2, worthSending) }

// BulkRoom is Room for a sender that always has more, and asks every few milliseconds. It gets no burst that could
// overflow a short queue. If the link has other traffic under the window, a quarter is kept for that.
func (w *Window) BulkRoom(now time.Duration, shared bool) int {
	const burst, maxBurst = 4 * time.Millisecond, 64 << 10
	w.wake(now)
	if w.size == 0 && !shared {
		w.size = leastFirstSize // nothing waits for the first bytes, and a match may be running on a thin line
	}
	room := w.Room(now)
	if shared {
		room = min(room, int(w.limit(now)*3/4)-int(w.inFlight()))
	}
	if !w.delay.known() {
		return room
	}
	return min(room, int(w.pace(now)*burst.Seconds())+1, maxBurst)
}

// pace is the bytes a second at which the window is spread over a round trip. It is enough to let that grow.
func (w *Window) pace(now time.Duration) float64 {
	if w.starting {
		return 2 * float64(w.Rate(now))
	}
	return 1.25 * float64(w.Rate(now))
}

// burst is how much room may be saved up. It is the whole window until the link has been found full.
func (w *Window) burst(now time.Duration) float64 {
	if w.starting {
		return w.limit(now)
	}
	return max(w.pace(now)*mostSaved.Seconds(), 2*worthSending)
}

// Rate is the bytes a second that the window allows, or 0 if the link is idle or has yet to be measured.
func (w *Window) Rate(now time.Duration) int {
	if w.idle(now) || !w.delay.known() {
		return 0
	}
	return int(w.size / max(w.delay.mean, time.Millisecond).Seconds())
}

// Delivered is about how many of the bytes sent so far are known to have arrived.
func (w *Window) Delivered() uint64 { return uint64(w.delivered) }

// Queue is the delay beyond the route's own. It is known while Rate is not 0.
func (w *Window) Queue() time.Duration { return w.delay.beyond(w.delay.mean) }

// Sent counts a packet, and reports whether it is to be marked.
func (w *Window) Sent(now time.Duration, bytes int) (wantsMark bool) {
	w.wake(now)
	first := !w.delay.known() && len(w.marks) == 0 // which meets no queue of ours
	w.sent += int64(bytes)
	w.lastSent = now
	w.pacer.spend(bytes)
	w.uplink.pacer.spend(bytes)
	w.peak = max(w.peak, w.inFlight())
	return first || float64(w.sent-w.marked) >= w.limit(now)/marksPerWindow
}

// Stuck reports whether the window is nearly full and its receipts overdue, so that an empty packet is to be marked.
// It is nearly full whenever Room or BulkRoom waits for a receipt, or one that was lost would leave it shut.
func (w *Window) Stuck(now time.Duration) bool {
	patience := mostPoll
	if w.delay.known() {
		patience = min(max(w.delay.mean+w.delay.jitter+target, leastPoll), mostPoll)
	}
	limit := w.limit(now)
	return limit-float64(w.inFlight()) <= max(limit/4+1, leastRoom(limit)) && now-w.lastMarked >= patience
}

// Marked notes a packet that asks for a receipt under a number, and how many the link has sent with it.
func (w *Window) Marked(now time.Duration, number, packets uint16) {
	if len(w.marks) == maxMarks {
		w.marks = append(w.marks[:0], w.marks[1:]...)
	}
	w.marks = append(w.marks, mark{number, packets, w.sent, now})
	w.marked = w.sent
	w.lastMarked = now
}

// Reordered notes that a packet from the far side has come after a later one. A small window has too few receipts
// in flight to show that.
func (w *Window) Reordered() { w.delay.overtaken(packetProof) }

// Receipt takes the answer to a mark, which says how many of the link's packets have arrived.
func (w *Window) Receipt(now time.Duration, number, arrived uint16) {
	i := slices.IndexFunc(w.marks, func(m mark) bool { return m.number == number })
	if i < 0 {
		return
	}
	m := w.marks[i]
	w.marks = slices.Delete(w.marks, i, i+1)
	trip := now - m.at
	if w.OverTCP {
		trip = w.stream.filter(now, trip)
	} else {
		w.stream = stream{} // the relay stays the same route when it is reached by UDP again
	}
	if m.at < w.answered.at || m.bytes < w.answered.bytes { // it has been overtaken
		w.delay.add(trip)
		w.delay.overtaken(receiptProof)
		return
	}
	if w.delay.known() && w.answered.bytes >= w.cutAt {
		w.loss.sent += int(m.packets - w.answered.packets)
		w.loss.arrived += int(arrived - w.arrived)
		w.loss.bytes += m.bytes - w.answered.bytes
		w.loss.span += m.at - w.answered.at
	}
	if packets := m.packets - w.answered.packets; packets > 0 {
		w.delivered += (m.bytes - w.answered.bytes) * int64(min(arrived-w.arrived, packets)) / int64(packets)
	}
	w.delay.add(trip)
	w.size = w.limit(now)
	w.adjust(now, float64(m.bytes-w.answered.bytes), m.bytes > w.cutAt)
	w.answered, w.arrived = m, arrived
}
