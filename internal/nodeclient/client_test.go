package nodeclient

import (
	"crypto/ed25519"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
)

// conn records what a client does with a connection.
type conn struct {
	posted []signalling.Message
	ended  bool
}

func (*conn) Remote() wire.ID { return wire.Node }
func (c *conn) Close()        { c.ended = true }
func (c *conn) Abort()        { c.ended = true }

func (c *conn) Post(b []byte) {
	m, _ := signalling.Decode(b)
	c.posted = append(c.posted, m)
}

// bench is a client whose node the test plays.
type bench struct {
	*Client
	now   time.Duration
	conns []*conn
}

func (b *bench) Dial(wire.ID, wire.Identity) wire.Conn {
	b.conns = append(b.conns, new(conn))
	return b.last()
}

func (b *bench) last() *conn { return b.conns[len(b.conns)-1] }

// answer opens the last connection, welcomes it, and answers its request.
func (b *bench) answer(m signalling.Message) {
	c := b.last()
	b.Opened(b.now, c, wire.Identity{9})
	b.Received(b.now, c, signalling.Encode(signalling.Welcome{Versions: signalling.Spoken}))
	b.Received(b.now, c, signalling.Encode(m))
}

func (b *bench) tick() {
	b.now = max(b.now, b.Deadline())
	b.Tick(b.now)
}

func registering(c Config) (*bench, *Call) {
	b := new(bench)
	c.Dialer, c.Entropy, c.Self = b, rand.NewChaCha8([32]byte{}), 1
	b.Client = New(c)
	return b, b.Register(0, ed25519.NewKeyFromSeed(make([]byte, 32)), signalling.Role{}, nil)
}

func ticket(session uint32) signalling.Registered {
	return signalling.Registered{Ticket: relay.Ticket{Session: session}}
}

func TestALostEntryIsRestoredAndAHeldCodeIsTold(t *testing.T) {
	held := 0
	b, call := registering(Config{OnHeld: func() { held++ }})
	b.answer(ticket(1))
	if !call.Done || b.Deadline() != clock.Never {
		t.Fatalf("%+v, and a deadline of %v", call, b.Deadline())
	}
	b.Closed(b.now, b.last(), io.EOF)
	b.tick()
	b.answer(signalling.Registered{Held: true})
	hello, _ := b.last().posted[0].(signalling.Hello)
	if !hello.Returning || b.last().posted[1] != b.conns[0].posted[1] || held != 1 {
		t.Errorf("it sent %+v, and told %d times", b.last().posted, held)
	}
}

func TestARenewalWaitsAndKeepsTheOldConnectionUntilItHasTheEntry(t *testing.T) {
	b, _ := registering(Config{})
	b.answer(ticket(1))
	b.Renew()
	b.tick()
	if b.now != SettleTime || len(b.conns) != 2 || b.conns[0].ended {
		t.Fatalf("at %v there are %d connections, the first %+v", b.now, len(b.conns), b.conns[0])
	}
	b.answer(ticket(2))
	if !b.conns[0].ended || b.conns[1].ended {
		t.Error("the new connection has not replaced the old")
	}
}

func TestASilentNodeIsTriedWithGrowingPauses(t *testing.T) {
	b, call := registering(Config{})
	for pause := shortestPause; len(b.conns) < 9; pause = min(2*pause, longestPause) {
		b.tick()
		failed := b.now
		b.tick()
		if rest := b.now - failed; rest < pause/2 || rest > pause || call.Done {
			t.Fatalf("it rested for %v of %v, with the call %+v", rest, pause, call)
		}
	}
}

func TestNothingIsSaidToANodeWithAnotherKey(t *testing.T) {
	b, call := registering(Config{Pin: func() wire.Identity { return wire.Identity{1} }})
	b.answer(ticket(1))
	if c := b.last(); !errors.Is(call.Err, signalling.ErrWrongNode) || c.posted != nil || !c.ended {
		t.Errorf("%v, on %+v", call.Err, c)
	}
}

func TestNodesThatSendUsInACircleAreGivenARest(t *testing.T) {
	var to signalling.Address
	b, _ := registering(Config{OnMoved: func(a signalling.Address) { to = a }})
	for range maxHops {
		b.answer(signalling.Moved{Node: "next.example"})
		if !b.MovingTo(to) || to.Host != "next.example" {
			t.Fatalf("it is not moving to %v", to)
		}
		b.Moved(b.now, nil)
	}
	if len(b.conns) != maxHops || b.Deadline() <= b.now || b.MovingTo(to) {
		t.Errorf("%d connections, and a deadline of %v", len(b.conns), b.Deadline())
	}
}
