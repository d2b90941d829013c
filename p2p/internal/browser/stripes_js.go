package browser

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/rtc"
	"github.com/tandem/tandem/internal/wire"
)

// Between two browsers neither SCTP is ours, and each takes any loss for congestion: at 5% and 100 ms it carries about
// 40 kB/s. So a busy line opens more connections, each with its own window, and uses them in turn. Our own congestion
// control still bounds their sum. They are signalled on the line's first channel, which the sealed link has vouched for:
//
//	[kindStripe][1 number][an rtc.Description]    on the first channel
//	[kindStripe]                                  on a stripe, to show that it works
const (
	kindStripe = 0xff
	maxStripes = 3
	// A line is busy once it has sent busyBytes within busySpan.
	busyBytes, busySpan = 12 << 10, 500 * time.Millisecond
	// stripeEvery is how often a stripe repeats its description or its sign of life. It is passed over after stripeSilence.
	stripeEvery, stripeSilence = 200 * time.Millisecond, time.Second
)

// stripes is a line's further channels to another browser. It is under the sockets' lock.
type stripes struct {
	role   rtc.Role
	theirs []netip.AddrPort // the first channel's candidates
	all    []*stripe        // nil until either side is busy
	turn   int

	since time.Duration
	bytes int
}

type stripe struct {
	*channel
	ours  rtc.Description
	open  bool
	heard time.Duration
}

// busy counts a datagram.
func (ss *stripes) busy(now time.Duration, bytes int) bool {
	if now-ss.since > busySpan {
		ss.since, ss.bytes = now, 0
	}
	ss.bytes += bytes
	return ss.bytes >= busyBytes
}

// next returns the channel whose turn it is.
func (ss *stripes) next(now time.Duration, first *channel) *channel {
	ss.turn = (ss.turn + 1) % (len(ss.all) + 1)
	if ss.turn < len(ss.all) && ss.all[ss.turn].open && now-ss.all[ss.turn].heard < stripeSilence {
		return ss.all[ss.turn].channel
	}
	return first
}

// openStripes, under the lock, begins those of an open line, unless it has them. They end with its first channel.
func (s *sockets) openStripes(to wire.Addr, l *line) {
	for first := l.open; len(l.stripes.all) < maxStripes && s.life.Err() == nil; {
		number, st := byte(len(l.stripes.all)), new(stripe)
		st.channel = &channel{
			far: make(chan farEnd, 1),
			described: func(ours rtc.Description) {
				// On a LAN the round trip is too short to need stripes, so no private address has to be told.
				s.locked(func(time.Duration) { st.ours = path.Public(ours) })
			},
			opened: func() { s.locked(func(now time.Duration) { st.open, st.heard = true, now }) },
			arrived: func(datagram []byte) {
				s.locked(func(now time.Duration) { st.heard = now })
				if len(datagram) > 1 {
					s.user.Receive(to, datagram)
				}
			},
		}
		l.stripes.all = append(l.stripes.all, st)
		life, end := context.WithCancel(first.life)
		patience := time.AfterFunc(openPatience, func() {
			s.locked(func(time.Duration) {
				if !st.open {
					end()
				}
			})
		})
		s.workers.Go(func() { s.announce(life, first.channel, st, number) })
		s.workers.Go(func() {
			defer end()
			defer patience.Stop()
			s.logger.Debug("a further data channel has ended", "error", st.run(life, s.user.stunServers(to)...))
		})
	}
}

func (s *sockets) announce(life context.Context, first *channel, st *stripe, number byte) {
	for ticks := time.Tick(stripeEvery); ; {
		select {
		case <-life.Done():
			return
		case <-ticks:
		}
		s.locked(func(time.Duration) {
			if st.open {
				st.send([]byte{kindStripe})
			} else if st.ours.Ufrag != "" {
				first.send(st.ours.Append([]byte{kindStripe, number}))
			}
		})
	}
}

// takeStripe, under the lock, takes the other side's description of one. It is believed only for the IP addresses that
// package path has let through for the first channel.
func (s *sockets) takeStripe(from wire.Addr, l *line, message []byte) {
	if len(message) < 2 || message[1] >= maxStripes {
		return
	}
	theirs, ok := rtc.Parse(message[2:])
	s.openStripes(from, l)
	if !ok || len(l.stripes.all) < maxStripes {
		return
	}
	theirs.Names = nil
	theirs.Addrs = slices.DeleteFunc(theirs.Addrs, func(a netip.AddrPort) bool {
		return !slices.ContainsFunc(l.stripes.theirs, func(known netip.AddrPort) bool { return known.Addr() == a.Addr() })
	})
	l.stripes.all[message[1]].connect(farEnd{theirs.Answer(l.stripes.role), theirs.Candidates()})
}
