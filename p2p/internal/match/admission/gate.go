package admission

import (
	"bytes"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/conduct"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/event"
	"github.com/tandem/tandem/p2p/internal/match/liveness"
)

const (
	// maxCallers is several times the number that can honestly be joining at once.
	maxCallers = 128
	// vetTimeout is how long the host's game has to decide on a joiner.
	vetTimeout = 15 * time.Second
	// duplicatePatience is how long a member must go on showing life, after another process has come with
	// its identity, for that one to be refused.
	duplicatePatience = time.Second
	// mismatchEvery keeps a stranger who has the code from filling the log.
	mismatchEvery = time.Second
)

// Caller is someone who has connected and is not in the roster: a joiner, or a new member whose Join we have
// yet to apply.
type Caller struct {
	Identity wire.Identity
	Keys     []byte
	Space    int            // as a new member has named it
	Hello    *control.Hello // from a joiner

	id       wire.ID
	arrived  time.Duration
	number   int // by which the game knows it, once asked
	admitted bool
	proposed uint64 // the index of its Join
}

func (c *Caller) join() roster.Command {
	return roster.Command{Join: &roster.Join{ID: c.id, Identity: c.Identity, Players: c.Hello.Players, Spectator: c.Hello.Spectate}}
}

// Gate is a member's side: it checks callers, and as the host lets them in.
type Gate struct {
	Room     *roster.Copy
	Monitor  *liveness.Monitor
	Entry    *Entry
	Removals *conduct.Removals
	Out      *control.Sender
	Events   *event.Queue
	Log      *slog.Logger
	// Own has our game, schema and password, which a joiner's must match.
	Own control.Hello

	callers    []*Caller
	asked      int // how many joiners the game has been asked about
	guesses    guesses
	quietUntil time.Duration // before which no further mismatch is reported
}

// HasRoom reports whether one more caller can be held.
func (g *Gate) HasRoom() bool { return len(g.callers) < maxCallers }

// Connected takes a new connection from someone who is no member.
func (g *Gate) Connected(now time.Duration, id wire.ID, identity wire.Identity) {
	g.Take(id)
	g.callers = append(g.callers, &Caller{id: id, Identity: identity, arrived: now})
}

func (g *Gate) find(id wire.ID) *Caller {
	if i := slices.IndexFunc(g.callers, func(c *Caller) bool { return c.id == id }); i >= 0 {
		return g.callers[i]
	}
	return nil
}

// Take forgets a caller that has become a member or has disconnected, and returns it or nil.
func (g *Gate) Take(id wire.ID) *Caller {
	c := g.find(id)
	// The list is copied, since a caller of Take may be ranging over it.
	g.callers = slices.DeleteFunc(slices.Clone(g.callers), func(other *Caller) bool { return other == c })
	return c
}

// NewLog forgets what was proposed to the last one.
func (g *Gate) NewLog() {
	for _, c := range g.callers {
		c.proposed = 0
	}
}

func (g *Gate) dismiss(id wire.ID) {
	g.Take(id)
	g.Out.Streams.Hangup(id)
}

// facts returns a refusal with all that a joiner needs to work out a mismatch, or a lack of seats.
func (g *Gate) facts(r control.Refusal) control.Refusal {
	room := g.Room
	r.Protocols, r.Game, r.Schema = control.Protocols, g.Own.Game, g.Own.Schema
	r.Players = room.Rules.Players
	r.Free = room.Free().Len()
	r.Crowded = room.Spectators() >= roster.MaxSpectators
	r.Headless = room.Rules.Headless
	r.Vacancies = room.Rules.Headless - room.Headless()
	return r
}

func (g *Gate) refuse(c *Caller, r control.Refusal) {
	g.Out.Post(c.id, control.Message{Refusal: &r})
	g.dismiss(c.id)
}

// Receive takes a caller's message.
func (g *Gate) Receive(now time.Duration, from wire.ID, msg control.Message) {
	switch c, hello := g.find(from), msg.Hello; {
	case c == nil:
	case msg.Bye:
		g.dismiss(from)
	case len(msg.Keys) == path.KeyShareSize:
		c.Keys, c.Space = msg.Keys, msg.Space
	case hello == nil:
	case !control.Protocols.Shares(hello.Protocols):
		g.reportMismatch(now, hello)
		g.refuse(c, control.Refusal{Protocols: control.Protocols})
	case c.Hello == nil && !g.Entry.Invited(hello.Secret):
		g.refuse(c, control.Refusal{Protocols: control.Protocols, Uninvited: true})
	case g.facts(control.Refusal{}).Mismatch(*hello) != nil:
		g.reportMismatch(now, hello)
		g.refuse(c, g.facts(control.Refusal{}))
	case len(hello.Keys) != path.KeyShareSize || !control.Seatable(hello.Players):
		g.refuse(c, g.facts(control.Refusal{}))
	case c.Hello != nil:
		g.Redirect(now, from)
	case g.checkPassword(now, c, hello.Password):
		c.Hello, c.Keys = hello, hello.Keys
		g.Redirect(now, from)
	}
}

// reportMismatch tells our own game and log why a joiner cannot play here. The refusal tells only the joiner, and
// the players inside would wait for it in vain.
func (g *Gate) reportMismatch(now time.Duration, hello *control.Hello) {
	if now < g.quietUntil {
		return
	}
	g.quietUntil = now + mismatchEvery
	e := event.Event{Type: event.Mismatched}
	switch {
	case !control.Protocols.Shares(hello.Protocols):
		e.Reason = "protocol"
		e.Text = fmt.Sprintf("the joiner speaks %v of the Tandem protocol, and this room %v; update the older one", hello.Protocols, control.Protocols)
	case hello.Game != g.Own.Game:
		e.Reason = "game"
		e.Text = fmt.Sprintf("the joiner plays %.*q and this room %q; use the same version of the game", control.MaxGameName, hello.Game, g.Own.Game)
	default:
		e.Reason = "schema"
		e.Text = fmt.Sprintf("%v; use the same version of the game as the joiner", g.Own.Schema.Compare(hello.Schema))
	}
	g.Log.Warn("turned away a joiner of another version", "why", e.Text)
	g.Events.Add(e.About(-1))
}

// Redirect sends a joiner on to the host, or asks it to wait.
func (g *Gate) Redirect(now time.Duration, joiner wire.ID) {
	if host := g.Room.Other(g.Room.Host); host != nil && !g.Monitor.DoubtsLeader(now) {
		g.Out.Post(joiner, control.Message{Redirect: &signalling.Contact{ID: host.ID, Identity: host.Identity}})
	} else {
		g.Out.Post(joiner, control.Message{Wait: true})
	}
}

// Tick turns away the callers that have waited too long, or whose identity is in use.
func (g *Gate) Tick(now time.Duration) {
	for _, c := range g.callers {
		old := g.Room.ByIdentity(c.Identity)
		switch waited := now - c.arrived; {
		case waited >= joinTimeout:
			g.dismiss(c.id)
		case c.number != 0 && !c.admitted && waited >= vetTimeout:
			g.refuse(c, g.facts(control.Refusal{Text: "its game did not decide in time"}))
		case c.Hello != nil && old != nil && (g.Room.Hosting() || old.ID == g.Room.Host):
			g.checkRestart(now, c, old)
		}
	}
}

// checkRestart decides whether a joiner with a member's identity is that member, restarted.
func (g *Gate) checkRestart(now time.Duration, c *Caller, old *roster.Member) {
	switch signs := g.Monitor.Member(old.ID); {
	case signs == nil || signs.LastPacket()-c.arrived > duplicatePatience: // signs is nil for our own identity
		g.refuse(c, g.facts(control.Refusal{Duplicate: true}))
	case old.Seats.Len() != len(c.Hello.Players) || old.Spectator != c.Hello.Spectate:
		g.refuse(c, g.facts(control.Refusal{Held: old.Seats.Len(), Seatless: old.Seats == 0}))
	case signs.Quiet(now) >= g.Monitor.ElectAfter():
		signs.Restarted = true
	}
}

// Admit proposes the joiners that it can, and is for the leader to call. It reports whether there were any.
func (g *Gate) Admit() (proposed bool) {
	for _, c := range g.callers {
		if c.Hello != nil && g.Room.Log.Applied(c.proposed) && g.mayJoin(c) {
			c.proposed, _ = g.Room.Log.Propose(c.join()) // failing that, it is tried again
			proposed = true
		}
	}
	return proposed
}

// mayJoin reports whether to propose a joiner now. If never, it refuses it.
func (g *Gate) mayJoin(c *Caller) bool {
	room := g.Room
	if room.Refuses(c.Identity) || g.Removals.Why(c.Identity) != nil {
		g.refuse(c, g.facts(control.Refusal{Banned: true}))
		return false
	}
	old := room.ByIdentity(c.Identity)
	if old != nil && (!g.Monitor.Restarted(old.ID) || old.Present && room.Playing) {
		return false
	}
	if _, err := room.Apply(c.join()); err != nil {
		g.refuse(c, g.facts(control.Refusal{}))
		return false
	}
	if old != nil || !room.Rules.Vet {
		return true
	}
	if c.number == 0 {
		g.ask(c)
	}
	return c.admitted
}

// ask puts a joiner to the host's game.
func (g *Gate) ask(c *Caller) {
	g.asked++
	c.number = g.asked
	knocked := event.Event{Type: event.Knocked, Joiner: c.number, Identity: bytes.Clone(c.Identity[:]), Reason: "spectator"}
	if c.Hello.Headless() {
		knocked.Reason = "headless"
	} else if !c.Hello.Spectate {
		knocked.Reason, knocked.Text = "player", c.Hello.Players[0].Name
	}
	g.Events.Add(knocked.About(-1))
}

// Decide takes the game's answer to a Knocked event. An empty refusal admits.
func (g *Gate) Decide(joiner int, refusal string) error {
	i := slices.IndexFunc(g.callers, func(c *Caller) bool { return c.number == joiner && joiner != 0 && !c.admitted })
	switch {
	case i < 0:
		return fmt.Errorf("%w joiner %d: nobody by that number is waiting; it may have given up", rollback.ErrInvalid, joiner)
	case refusal != "":
		g.refuse(g.callers[i], g.facts(control.Refusal{Text: refusal}))
	default:
		g.callers[i].admitted = true
	}
	return nil
}
