package browser

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/rtc"
	"github.com/tandem/tandem/internal/wire"
)

// openPatience is how long a channel may take to open. Two browsers' is given up by package path.
const openPatience = 10 * time.Second

// maxLines is a few for each member of the largest room, and is well under Chromium's limit of 500 connections.
const maxLines = 256

// user is told, without the sockets' lock, what happens on them.
type user interface {
	Now() time.Duration
	Receive(from wire.Addr, datagram []byte)
	opened(to wire.Addr)
	described(to wire.Addr, ours rtc.Description)
	// stunServers is asked for each new channel.
	stunServers(to wire.Addr) []any
}

// sockets is a browser's wire.Sockets and path.Pairer.
type sockets struct {
	user    user
	names   *names
	logger  *slog.Logger
	life    context.Context // ends, under mu, at close
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu    sync.Mutex
	lines map[wire.Addr]*line
}

// line is the channels to one address. While one is suspect, it stays in use until the next has opened.
type line struct {
	health
	open, opening *attempt
	paired        bool // it is to another browser, so it has one attempt, and may have stripes
	stripes       stripes
}

type attempt struct {
	*channel
	life context.Context
	end  context.CancelFunc
}

func (a *attempt) abandon() {
	if a != nil {
		a.end()
	}
}

func newSockets(u user, n *names, logger *slog.Logger) *sockets {
	s := &sockets{user: u, names: n, logger: logger, lines: map[wire.Addr]*line{}}
	s.life, s.stop = context.WithCancel(context.Background())
	s.workers.Go(s.sweep)
	return s
}

func (s *sockets) locked(call func(now time.Duration)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	call(s.user.Now())
}

// Send implements wire.Sockets.
func (s *sockets) Send(to wire.Addr, datagram []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l, now := s.line(to), s.user.Now()
	if l == nil || l.open == nil {
		return
	}
	if l.paired && l.stripes.busy(now, len(datagram)) {
		s.openStripes(to, l)
	}
	l.sent(now)
	l.stripes.next(now, l.open.channel).send(datagram)
}

// SendShort and Release are for a search with fresh sockets, which a browser never makes.
func (*sockets) SendShort(wire.Addr, []byte, int) {}
func (*sockets) Release(uint16)                   {}

// Pair implements path.Pairer.
func (s *sockets) Pair(at wire.Addr, theirs rtc.Description, role rtc.Role) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.line(at); l != nil && l.opening != nil {
		l.stripes.role, l.stripes.theirs = role, theirs.Addrs
		l.opening.connect(farEnd{theirs.Answer(role), theirs.Candidates()})
	}
}

// dial begins a channel, without sending anything.
func (s *sockets) dial(to wire.Addr) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.line(to)
}

// line, under the lock, returns the one to an address, or nil if there is no room. It begins a channel if that needs one.
func (s *sockets) line(to wire.Addr) *line {
	l, now := s.lines[to], s.user.Now()
	if s.life.Err() != nil || l == nil && len(s.lines) == maxLines {
		return nil
	}
	if l == nil {
		l = new(line)
		s.lines[to] = l
	}
	l.used = now
	if l.opening == nil && !l.paired && l.wantsChannel(now, l.open != nil) {
		s.begin(to, l)
	}
	return l
}

func (s *sockets) begin(to wire.Addr, l *line) {
	life, end := context.WithCancel(s.life)
	a := &attempt{life: life, end: end}
	patience := time.AfterFunc(openPatience, end)
	a.channel = &channel{
		far:       make(chan farEnd, 1),
		described: func(ours rtc.Description) { s.user.described(to, ours) },
		opened: func() {
			patience.Stop()
			s.promote(l, a)
			s.user.opened(to)
		},
		arrived: func(datagram []byte) {
			s.heard(l, a)
			if len(datagram) == 0 || datagram[0] != kindStripe {
				s.user.Receive(to, datagram)
				return
			}
			s.locked(func(time.Duration) {
				if l.paired && l.open == a {
					s.takeStripe(to, l, datagram)
				}
			})
		},
	}
	l.opening, l.paired = a, path.IsPair(to)
	if l.paired {
		patience.Stop()
	} else {
		a.connect(farEnd{rtc.Lite().Answer(rtc.LiteServer), []string{rtc.LiteCandidate(s.names.host(to.AddrPort.Addr()), to.AddrPort.Port(), to.TCP)}})
	}
	s.workers.Go(func() {
		defer end()
		defer patience.Stop()
		s.logger.Debug("a data channel has ended", "error", a.run(life, s.user.stunServers(to)...))
		s.ended(l, a)
	})
}

func (s *sockets) promote(l *line, a *attempt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l.opening == a {
		l.open.abandon()
		l.open, l.opening = a, nil
		l.heard(s.user.Now())
	}
}

func (s *sockets) heard(l *line, a *attempt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l.open == a {
		l.opening.abandon()
		l.opening = nil
		l.heard(s.user.Now())
	}
}

func (s *sockets) ended(l *line, a *attempt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch a {
	case l.open:
		l.open = nil
		l.failed(s.user.Now())
	case l.opening:
		l.opening = nil
		l.failed(s.user.Now())
	}
}

func (s *sockets) sweep() {
	for ticks := time.Tick(idleLimit / 4); ; {
		select {
		case <-s.life.Done():
			return
		case <-ticks:
		}
		s.mu.Lock()
		for to, l := range s.lines {
			if l.idle(s.user.Now()) {
				l.open.abandon()
				l.opening.abandon()
				delete(s.lines, to)
			}
		}
		s.mu.Unlock()
	}
}

func (s *sockets) close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.workers.Wait()
}
