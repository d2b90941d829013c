package replica

import (
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/conduit"
)

const (
	// spawnPatience is how long a message waits for a third peer's entity. One that is hidden from
	// us never comes.
	spawnPatience = 2 * time.Second
	// maxInbox is the most messages from one peer and channel in one tick. The rest wait, and
	// in the end hold their sender back.
	maxInbox = 4096
)

// messenger carries the game's messages, to peers and to roles.
type messenger struct {
	basics
	outbox     *outbox
	definer    *definer
	singletons *singletons

	loopback *mailbox
	routes   routes
	departed []*link // whose last messages the game has yet to be handed
}

// mailbox is the messages between us and one peer, which may be ourselves.
type mailbox struct {
	peer int
	link *link // nil for our own

	// From us.
	unanswered map[int]*parcel // by their numbers
	recalled   map[int]*parcel // likewise, of attempts that have ended
	numbered   int
	failed     int              // the last attempt in which it returned an ordered message
	last       [channels]uint64 // the conduit's number for the last message that is not routed

	// To us.
	waiting  [channels]waiting
	refused  refusals
	receipts queue[receipt]
	passed   int // how many of its markers have come
}

func newMailbox(peer int, l *link) *mailbox {
	return &mailbox{peer: peer, link: l, unanswered: map[int]*parcel{}, recalled: map[int]*parcel{}}
}

// waiting is the messages of one channel that the game has yet to be handed.
type waiting struct {
	envelopes []arrival
	bytes     int
}

type arrival struct {
	envelope
	at time.Duration
}

func (q *waiting) add(now time.Duration, e envelope) {
	q.envelopes = append(q.envelopes, arrival{e, now})
	q.bytes += len(e.Data)
}

func (q *waiting) full() bool { return len(q.envelopes) >= maxInbox || q.bytes > 2*MaxMessage }

// mailboxOf returns nil for a peer that we do not know.
func (ms *messenger) mailboxOf(peer int) *mailbox {
	if peer == ms.peers.self.Number {
		return ms.loopback
	}
	if l := ms.peers.link(peer); l != nil {
		return l.mail
	}
	return nil
}

// post queues an envelope for its role, or for these peers.
func (ms *messenger) post(e envelope, peers []int) error {
	switch {
	case e.role.host && ms.peers.host < 0:
		return fmt.Errorf("%w audience: no host has been set", ErrInvalid)
	case e.routed():
		return ms.route(e)
	case e.role != role{}:
		if holder := ms.mailboxOf(ms.holder(e.role)); holder != nil {
			peers = []int{holder.peer}
		}
	case e.everyone:
		for _, l := range ms.peers.links {
			peers = append(peers, l.Number)
		}
	}
	for _, peer := range peers {
		switch box := ms.mailboxOf(peer); {
		case box == nil:
			return fmt.Errorf("%w peer %d: it is not in the room, or is a spectator that only the host reaches", ErrInvalid, peer)
		case e.Channel != Unreliable && !box.hasRoom(&e):
			return fmt.Errorf("%w: peer %d", ErrBusy, peer)
		}
	}
	for _, peer := range peers {
		ms.enqueue(ms.mailboxOf(peer), e)
	}
	return nil
}

func (b *mailbox) hasRoom(e *envelope) bool {
	if b.link == nil {
		q := &b.waiting[e.Channel]
		return len(q.envelopes) < channels*maxInbox && q.bytes <= conduit.MaxMessage
	}
	return b.link.CanQueue(laneOf[e.Channel], maxEnvelope+len(e.Data))
}

// enqueue sends a message. The caller has found room for it, unless it is unreliable.
func (ms *messenger) enqueue(to *mailbox, e envelope) {
	switch l := to.link; {
	case l != nil:
		e.wait = ms.waitFor(l, &e)
		number, err := l.Queue(laneOf[e.Channel], e.append(make([]byte, 0, maxEnvelope+len(e.Data))))
		if err == nil && !e.routed() {
			to.last[e.Channel] = number
		}
	case to.hasRoom(&e):
		e.From, e.Data = to.peer, slices.Clone(e.Data)
		to.waiting[e.Channel].add(ms.clock.now, e)
	}
}

// waitFor says what a message must wait for at its receiver. If it is about an entity of ours, or one that has gone,
// it waits for a marker, which we send after all the structure that the receiver lacks.
func (ms *messenger) waitFor(l *link, e *envelope) int {
	switch about := ms.store.byID[e.About]; {
	case e.About == 0, about != nil && about.group.name == e.role.group:
		return waitForNothing
	case about == nil && (l.subscriber.phase >= subscribed || ms.definer.unsynced.byID[e.About].has(l)):
		return waitForSpawn
	case about == nil || about.speculative():
	case !about.ours(), ms.outbox.elsewhere(l, about.group) && ms.outbox.sees(l, about.group):
		return waitForSpawn
	case l.out.view(about.slot).id != about.id:
		l.out.review(about.slot)
	case l.out.view(about.slot).defined <= uint32(l.Delivered(conduit.Structure)):
		return waitForNothing
	}
	return waitForSpawn + l.out.mark()
}

// fetch moves messages from a link's conduit to its mailbox, and reports whether there were any.
func (ms *messenger) fetch(l *link) (fetched bool) {
	for channel, lane := range laneOf {
		q := &l.mail.waiting[channel]
		for !q.full() && l.mail.receipts.len() < maxReceipts {
			b, ok := l.Peek(lane)
			if !ok {
				break
			}
			l.Pop(lane)
			fetched = true
			e, ok := parseEnvelope(Channel(channel), b)
			if !ok {
				ms.stats.Malformed++
				continue
			}
			e.From = l.Number
			q.add(ms.clock.now, e)
		}
	}
	return fetched
}

// deliver hands the game the messages of a mailbox. If it is patient, some may have to wait.
func (ms *messenger) deliver(from *mailbox, patient bool) {
	for channel := range from.waiting {
		q, held := &from.waiting[channel], 0
		for _, a := range q.envelopes {
			if patient && (held > 0 && a.Channel == Ordered || ms.waits(from, &a)) {
				q.envelopes[held] = a
				held++
				continue
			}
			q.bytes -= len(a.Data)
			if ms.accept(from, &a.envelope) {
				ms.store.tellMessage(a.Message)
			}
		}
		clear(q.envelopes[held:])
		q.envelopes = q.envelopes[:held]
	}
}

// waits reports whether the entity that a message is about may yet come.
func (ms *messenger) waits(from *mailbox, a *arrival) bool {
	switch {
	case a.wait == waitForNothing || ms.store.byID[a.About] != nil:
		return false
	case a.wait == waitForSpawn:
		return uint32(a.About>>32) != ms.peers.self.Space && !ms.store.gone.has(a.About) && ms.clock.now-a.at < spawnPatience
	}
	return from.passed < a.wait-waitForSpawn
}

func (ms *messenger) close(l *link)      { ms.departed = append(ms.departed, l) }
func (ms *messenger) takeMarker(l *link) { l.mail.passed++ }

// deliverLast hands the game all that is left from the peers that have gone. It waits for Begin, by when
// we know of every change of role that came with their going.
func (ms *messenger) deliverLast() {
	for _, l := range ms.departed {
		for more := true; more; {
			ms.deliver(l.mail, false)
			l.mail.receipts = queue[receipt]{} // there is nobody to tell
			more = ms.fetch(l)
		}
	}
	ms.departed = nil
}

// deliverAll hands the game the messages whose turn has come.
func (ms *messenger) deliverAll() {
	ms.deliverLast()
	ms.deliver(ms.loopback, true)
	for _, l := range ms.peers.links {
		if l.Used() {
			ms.fetch(l)
			ms.deliver(l.mail, true)
		}
	}
}
