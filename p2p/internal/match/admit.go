package match

import (
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// maxCallers is several times the number that can honestly be joining at once.
	maxCallers = 128
	// vetTimeout is how long the host's game has to decide on a joiner.
	vetTimeout = 15 * time.Second
	// twinPatience is how long a member must go on showing life, after another process
	// has come with its identity, for that one to be refused.
	twinPatience = time.Second
)

// caller is someone who has connected and is not in the roster: a joiner, or a new
// member that has outrun the log.
type caller struct {
	id       wire.ID
	identity wire.Identity
	arrived  time.Duration
	keys     []byte
	space    int // 0 for a joiner

	hello    *hello
	number   int // by which the game knows it, once asked
	admitted bool
	proposed uint64 // the index of its Join
}

func (m *Match) caller(id wire.ID) *caller {
	if i := slices.IndexFunc(m.callers, func(c *caller) bool { return c.id == id }); i >= 0 {
		return m.callers[i]
	}
	return nil
}

func (m *Match) forgetCaller(id wire.ID) {
	m.callers = slices.DeleteFunc(slices.Clone(m.callers), func(c *caller) bool { return c.id == id })
}

func (m *Match) dismiss(id wire.ID) {
	m.forgetCaller(id)
	m.net.Streams.Hangup(id)
}

func (m *Match) facts() refusal {
	return refusal{
		Protocols: protocols, Game: m.player.Game, Schema: m.player.Schema, Players: m.roster.Rules.Players, Free: m.roster.Free().Len(),
		Crowded:  m.roster.Spectators() >= roster.MaxSpectators,
		Headless: m.roster.Rules.Headless, Vacancies: m.roster.Rules.Headless - m.roster.Headless(),
	}
}

func (m *Match) refuse(c *caller, r refusal) {
	m.post(c.id, message{Refusal: &r})
	m.dismiss(c.id)
}

func (m *Match) fromCaller(id wire.ID, msg message) {
	switch c := m.caller(id); {
	case c == nil:
	case msg.Bye:
		m.dismiss(id)
	case len(msg.Keys) == path.KeyShareSize:
		c.keys, c.space = msg.Keys, msg.Space
	case msg.Hello == nil:
	case !protocols.Shares(msg.Hello.Protocols):
		m.refuse(c, refusal{Protocols: protocols})
	case c.hello == nil && !m.invited(msg.Hello.Secret):
		m.refuse(c, refusal{Protocols: protocols, Uninvited: true})
	case m.facts().mismatch(*msg.Hello) != nil || len(msg.Hello.Keys) != path.KeyShareSize || !seatable(msg.Hello.Players):
		m.refuse(c, m.facts())
	case c.hello == nil && !m.checkPassword(c, msg.Hello.Password):
	default:
		if c.hello == nil {
			c.hello, c.keys = msg.Hello, msg.Hello.Keys
		}
		m.direct(id)
	}
}

// direct sends a joiner on to the host, or asks it to wait.
func (m *Match) direct(joiner wire.ID) {
	if host := m.other(m.roster.Host); host != nil && !m.doubts() {
		m.post(joiner, message{Redirect: &Door{ID: host.ID, Identity: host.Identity}})
	} else {
		m.post(joiner, message{Wait: true})
	}
}

// helloAgain answers a joiner that is in the roster, and has not heard so.
func (m *Match) helloAgain(o *other, h hello) {
	m.acceptKeys(o.ID, h.Keys, m.roster)
	if o.welcome = m.hosting(); !o.welcome {
		m.direct(o.ID)
	}
}

func (m *Match) watchCallers() {
	for _, c := range m.callers {
		old := m.roster.ByIdentity(c.identity)
		switch waited := m.now - c.arrived; {
		case waited >= joinTimeout:
			m.dismiss(c.id)
		case c.number != 0 && !c.admitted && waited >= vetTimeout:
			m.refuse(c, m.factsWith(func(r *refusal) { r.Text = "its game did not decide in time" }))
		case c.hello != nil && old != nil && (m.hosting() || old.ID == m.roster.Host):
			m.watchTwin(c, m.other(old.ID))
		}
	}
}

func (m *Match) factsWith(add func(*refusal)) refusal {
	r := m.facts()
	add(&r)
	return r
}

// watchTwin decides whether a joiner with a member's identity is that member, restarted.
func (m *Match) watchTwin(c *caller, old *other) {
	switch {
	case old == nil || old.raw-c.arrived > twinPatience:
		m.refuse(c, m.factsWith(func(r *refusal) { r.Twin = true }))
	case old.Seats.Len() != len(c.hello.Players) || old.Spectator != c.hello.Spectate:
		m.refuse(c, m.factsWith(func(r *refusal) { r.Held, r.Seatless = old.Seats.Len(), old.Seats == 0 }))
	case m.now-max(old.raw, old.since) >= m.electAfter():
		old.restarted = true
	}
}

// admit, on the host, lets in the joiners that it can. It reports whether it proposed any.
func (m *Match) admit() (proposed bool) {
	for _, c := range m.callers {
		if c.hello == nil || !m.book.Applied(c.proposed) || !m.mayJoin(c) {
			continue
		}
		c.proposed, _ = m.book.Propose(roster.Command{Join: c.join()})
		proposed = true
	}
	return proposed
}

func (c *caller) join() *roster.Join {
	return &roster.Join{ID: c.id, Identity: c.identity, Players: c.hello.Players, Spectator: c.hello.Spectate}
}

// mayJoin reports whether to propose a joiner now. If never, it refuses it.
func (m *Match) mayJoin(c *caller) bool {
	if m.roster.Refuses(c.identity) || m.removal(c.identity) != nil {
		m.refuse(c, m.factsWith(func(r *refusal) { r.Banned = true }))
		return false
	}
	old := m.roster.ByIdentity(c.identity)
	if old != nil && (!m.restarting(old.ID) || old.Present && m.roster.Playing) {
		return false
	}
	if _, err := m.roster.Apply(roster.Command{Join: c.join()}); err != nil {
		m.refuse(c, m.facts())
		return false
	}
	if old != nil || !m.roster.Rules.Vet {
		return true
	}
	if c.number == 0 {
		m.knocks++
		c.number = m.knocks
		knocked := Event{Type: Knocked, Joiner: c.number, Identity: c.identity, Reason: "spectator"}
		if c.hello.headless() {
			knocked.Reason = "headless"
		} else if !c.hello.Spectate {
			knocked.Reason, knocked.Text = "player", c.hello.Players[0].Name
		}
		m.events.add(knocked.about(-1))
	}
	return c.admitted
}

// Decide gives the game's answer to a Knocked event. An empty refusal admits.
func (m *Match) Decide(now time.Duration, joiner int, refusalText string) error {
	m.now = now
	i := slices.IndexFunc(m.callers, func(c *caller) bool { return c.number == joiner && joiner != 0 && !c.admitted })
	if i < 0 {
		return fmt.Errorf("%w joiner %d: nobody by that number is waiting; it may have given up", rollback.ErrInvalid, joiner)
	}
	if refusalText != "" {
		m.refuse(m.callers[i], m.factsWith(func(r *refusal) { r.Text = refusalText }))
		return nil
	}
	m.callers[i].admitted = true
	m.govern()
	return nil
}

// sendWelcomes gives the log to those who are owed it. The founder of a new lineage
// repeats that until they answer, since they may not have given up on the old one yet.
func (m *Match) sendWelcomes() {
	const repeatAfter = 300 * time.Millisecond
	for _, o := range m.others {
		invite := m.office.founder && !o.confirmed && !o.dead() && m.now-o.welcomed >= repeatAfter
		if !o.connected || !o.welcome && !invite {
			continue
		}
		snapshot, err := m.book.Snapshot()
		if err != nil {
			m.log.Error("cannot take a snapshot of the log", "error", err)
			return
		}
		o.welcome, o.welcomed = false, m.now
		w := welcome{Log: snapshot, Keys: m.offer(o.ID)}
		if !o.Spectator {
			w.Pepper = m.pepper
		}
		m.post(o.ID, message{Welcome: &w})
	}
}
