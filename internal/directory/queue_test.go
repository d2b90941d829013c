package directory

import (
	"net/netip"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
)

// waitingRoom is a queue for pairs, in virtual time.
type waitingRoom struct {
	queues
	now     time.Duration
	seekers []*hopeful
}

type hopeful struct {
	Client
	signalling.Seek
	state  signalling.Seeking
	silent bool
}

func (w *waitingRoom) add(s signalling.Seek) *hopeful {
	if w.queues == nil {
		w.queues = queues{}
	}
	n := byte(len(w.seekers) + 1)
	h := &hopeful{Client: Client{identity: wire.Identity{n}, source: netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 0, n, 1}), 32)}, Seek: s}
	w.seekers = append(w.seekers, h)
	return h
}

// at adds a seeker who is so many milliseconds from two nodes.
func (w *waitingRoom) at(east, west int) *hopeful {
	return w.add(signalling.Seek{Trips: map[string]int{"east": east, "west": west}})
}

func (w *waitingRoom) run(d time.Duration) {
	for end := w.now + d; w.now < end; w.now += signalling.SeekEvery {
		for _, h := range w.seekers {
			if !h.silent {
				h.state = w.hear(w.now, &h.Client, queueName{players: 2}, h.Seek)
			}
		}
		w.match(w.now)
	}
}

func together(a, b *hopeful) bool {
	return a.seeker.group != nil && a.seeker.group == b.seeker.group
}

func TestNearSeekersArePreferredAndFarOnesWait(t *testing.T) {
	var w waitingRoom
	a, far, fair, near := w.at(10, 200), w.at(200, 10), w.at(40, 200), w.at(15, 200)
	w.run(2 * time.Second)
	if !together(a, near) || a.state.Distance != 25 || far.state.Offer != 0 {
		t.Errorf("the first has %+v, and the far one %+v", a.state, far.state)
	}
	if w.run(time.Second); !together(far, fair) || far.state.Distance != 210 {
		t.Errorf("after a wait the far one has %+v", far.state)
	}
}

func TestSeekersNeedNotCallTheNodeByOneName(t *testing.T) {
	var w waitingRoom
	a, b := w.add(signalling.Seek{Trip: 10, Trips: map[string]int{"node.example:7654": 10}}), w.add(signalling.Seek{Trip: 20, Trips: map[string]int{"192.0.2.1:7654": 20}})
	if w.run(time.Second); !together(a, b) || a.state.Distance != 30 {
		t.Errorf("%+v", a.state)
	}
}

func TestWhoeverDeclinesIsNotOfferedTheSameAgain(t *testing.T) {
	var w waitingRoom
	a, b := w.at(10, 10), w.at(10, 10)
	w.run(time.Second)
	a.Accept, b.Decline = a.state.Offer, b.state.Offer
	if w.run(time.Minute); a.Accept == 0 || a.state.Offer != 0 {
		t.Errorf("offer %d was followed by %+v", a.Accept, a.state)
	}
	c := w.at(10, 10)
	w.run(time.Second)
	c.Accept = c.state.Offer
	if w.run(time.Second); !together(a, c) || a.state.Host || c.state.Host {
		t.Errorf("with an acceptance of the last offer: %+v and %+v", a.state, c.state)
	}
	a.Accept, a.Code = a.state.Offer, 7
	if w.run(time.Second); !a.state.Host || c.state.Code != 7 {
		t.Errorf("once both have accepted: %+v and %+v", a.state, c.state)
	}
}

func TestAGroupGoesOnWithoutWhoeverKeepsItWaiting(t *testing.T) {
	for limit, hostAccepts := range map[time.Duration]bool{decideWithin: false, hostWithin: true} {
		var w waitingRoom
		host, guest := w.at(10, 10), w.at(10, 10)
		w.run(2 * signalling.SeekEvery)
		if guest.Accept = guest.state.Offer; hostAccepts {
			host.Accept = host.state.Offer
		}
		if w.run(limit - time.Second); guest.state.Offer != guest.Accept {
			t.Errorf("within %v: %+v", limit, guest.state)
		}
		if w.run(2 * time.Second); guest.state.Offer != 0 {
			t.Errorf("after %v: %+v", limit, guest.state)
		}
	}
}

func TestASeekerThatStallsIsLeftOutOnlyUntilItIsBack(t *testing.T) {
	var w waitingRoom
	a, b := w.at(10, 10), w.at(10, 10)
	w.run(signalling.SeekEvery)
	b.silent = true
	if w.run(seekerLife + time.Second); a.state.Offer != 0 {
		t.Errorf("while the other is silent: %+v", a.state)
	}
	b.silent = false
	if w.run(time.Second); !together(a, b) {
		t.Error("the two are kept apart")
	}
}

func TestSeekersOfOneIdentityDoNotBlockAQueue(t *testing.T) {
	var w waitingRoom
	for range maxCompared {
		w.at(1000, 1000).Client = Client{identity: wire.Identity{0, 1}}
	}
	a, b := w.at(10, 10), w.at(10, 10)
	if w.run(time.Second); !together(a, b) {
		t.Error("the two behind them are not matched")
	}
}

func TestFullQueuesAreMatchedOverSeveralRounds(t *testing.T) {
	const games = 4
	q := queues{}
	var all []*Client
	for i := range games * maxCompared {
		all = append(all, &Client{identity: wire.Identity{byte(i), byte(i >> 8)}})
		q.hear(0, all[i], queueName{game: strconv.Itoa(i % games), players: 2}, signalling.Seek{Trip: 10})
	}
	waits := func(v *Client) bool { return v.seeker.group == nil }
	if q.match(0); !slices.ContainsFunc(all, waits) {
		t.Error("one round did all the work, while the relay waited")
	}
	for range games {
		q.match(0)
	}
	if slices.ContainsFunc(all, waits) {
		t.Error("some never have their turn")
	}
}
