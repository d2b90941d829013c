package rendezvous

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/stream"
	"github.com/tandem/tandem/internal/wake"
	"github.com/tandem/tandem/internal/wire"
)

// ClientConfig sets up a client.
type ClientConfig struct {
	Streams  *stream.Streams
	Self     wire.ID
	Identity wire.Identity // of the key that Streams has
	Hidden   bool          // the node is to tell nobody our address
	// Pin, if it is set, returns the key that the present node must have. Zero accepts any.
	Pin func() wire.Identity
	// Game is for the node's admission. So is what Credential, if it is set, gives for a node with this key.
	Game       string
	Credential func(node wire.Identity) string
	// OnAdmission is told how each greeting went: for how long the credential is good, or 0 for ever, or
	// why it was refused.
	OnAdmission func(life time.Duration, refusal error)
	// OnSiblings is told of other nodes that could take the present one's place.
	OnSiblings func([]Address)
	// OnMoved must make another node the present one, as that has asked. It may block until ctx ends.
	OnMoved func(ctx context.Context, to Address) error
	// OnUnfit is called when the present node answers, but refuses the handshake or cannot restore the
	// entry. It may make another the present one, and reports whether it has.
	OnUnfit func() bool
	// OnTicket is given each new ticket, one call at a time, and before the
	// Register or Knock that earned it returns.
	OnTicket func(relay.Ticket)
	// OnHeld is called when the client has restored its entry by itself, and found
	// that another lineage holds the code.
	OnHeld func()
	Logger *slog.Logger // nil logs nothing
}

// Door is a member of a room, as the room's key vouches for it.
type Door struct {
	ID       wire.ID
	Identity wire.Identity
}

// Client is a peer's presence at its node. It keeps the entry that its last
// Register or Knock made, through lost connections and restarts of the node.
type Client struct {
	config ClientConfig
	calls  chan *call
	renew  chan struct{}
	turned chan struct{} // the node is another now
	stop   context.CancelFunc
	done   chan struct{}
}

// call is a request on its way to the keeper, and its outcome on the way back.
type call struct {
	request   message
	abandoned <-chan struct{}
	done      chan struct{}
	grant     grant
	err       error
}

// grant is a node's answer, once checked.
type grant struct {
	ticket relay.Ticket
	doors  []Door  // for a knock
	held   bool    // for a registration
	reply  message // for any other request
}

// Connect dials the node. The context bounds only that, and if it has no
// deadline Connect keeps trying.
func Connect(ctx context.Context, c ClientConfig) (*Client, error) {
	conn, err := dial(ctx, c)
	// A node closes a connection that has kept it waiting, as one from a busy machine may.
	for tries := 1; errors.Is(err, stream.ErrClosed) && ctx.Err() == nil && tries < 3; tries++ {
		conn, err = dial(ctx, c)
	}
	if err != nil {
		return nil, err
	}
	c.Logger = orDiscard(c.Logger)
	life, stop := context.WithCancel(context.Background())
	client := &Client{
		config: c,
		calls:  make(chan *call, 4), // so that a Register is not lost while the keeper dials
		renew:  make(chan struct{}, 1),
		turned: make(chan struct{}, 1),
		stop:   stop,
		done:   make(chan struct{}),
	}
	go (&keeper{Client: client, conn: conn}).run(life)
	return client, nil
}

func dial(ctx context.Context, c ClientConfig) (*stream.Conn, error) {
	// The node may change while we dial, so its key is checked afterwards. Nothing has been said by then.
	conn, err := c.Streams.Dial(ctx, wire.Node, wire.Identity{})
	// A node refuses a handshake when it is full, and also in the moment that it stops.
	for tries := 1; errors.Is(err, stream.ErrRefused) && tries < 3 && c.OnUnfit != nil && c.OnUnfit(); tries++ {
		conn, err = c.Streams.Dial(ctx, wire.Node, wire.Identity{})
	}
	if err == nil && c.Pin != nil {
		if pin := c.Pin(); pin != (wire.Identity{}) && pin != conn.Identity() {
			conn.Abort()
			return nil, fmt.Errorf("%w (%w: expected %v, and %v answered)", ErrWrongNode, stream.ErrWrongIdentity, pin, conn.Identity())
		}
	}
	switch {
	case err == nil || errors.Is(err, context.Canceled):
		return conn, err
	case errors.Is(err, stream.ErrRefused):
		return nil, ErrNodeFull
	}
	return nil, fmt.Errorf("%w (%w)", ErrUnreachable, err)
}

// Register enters the room as a member, and makes the room if the node has none
// with this key. It reports whether another lineage holds the code; only by asking
// again can ours take it over. A host's advert makes the room public.
//
// After Knock, or a Register in another role or under the room's former key, the
// ticket stays as a rule. If the context ends before the node has answered, the
// client goes on trying until Close.
func (c *Client) Register(ctx context.Context, room ed25519.PrivateKey, role Role, advert *signalling.Advert) (held bool, err error) {
	if len(room) != ed25519.PrivateKeySize {
		return false, fmt.Errorf("%w: the room's has %d bytes", wire.ErrBadKey, len(room))
	}
	s := sign(room, claim{Identity: c.config.Identity, ID: c.config.Self, Role: role})
	var request message = register{s, c.config.Hidden}
	if advert != nil {
		request = publish{register{s, c.config.Hidden}, *advert}
	}
	g, err := c.ask(ctx, &call{request: request})
	return g.held, err
}

// List returns a page of the public rooms of our game.
func (c *Client) List(ctx context.Context, q Query) (Page, error) {
	g, err := c.ask(ctx, &call{request: q, abandoned: ctx.Done()})
	page, _ := g.reply.(Page)
	return page, err
}

// Seek enters a queue for a match, or stays in it, until Close. Call it once in each SeekEvery.
func (c *Client) Seek(ctx context.Context, s Seek) (Seeking, error) {
	g, err := c.ask(ctx, &call{request: s, abandoned: ctx.Done()})
	seeking, _ := g.reply.(Seeking)
	return seeking, err
}

// Knock enters a room as a joiner, who may talk to its members through the
// relay and has a minute to become one, or to knock again. It returns one to four doors, the
// likeliest host first.
func (c *Client) Knock(ctx context.Context, room code.Code) ([]Door, error) {
	g, err := c.ask(ctx, &call{request: knock{room, c.config.Self, c.config.Hidden}, abandoned: ctx.Done()})
	return g.doors, err
}

func (c *Client) ask(ctx context.Context, q *call) (grant, error) {
	q.done = make(chan struct{})
	for calls := c.calls; ; calls = nil {
		select {
		case calls <- q:
		case <-q.done:
			return q.grant, q.err
		case <-c.done:
			return grant{}, ErrClosed
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.Canceled) {
				return grant{}, ctx.Err()
			}
			return grant{}, fmt.Errorf("%w (%w)", ErrUnreachable, ctx.Err())
		}
	}
}

// Renew says that the node no longer knows our ticket, so the client should
// connect and register again. It never blocks, and may be called for every
// packet: the client acts on it at most once a second.
func (c *Client) Renew() { wake.Signal(c.renew) }

// Turned says that our packets go to another node now, since the last fell silent. It never blocks.
func (c *Client) Turned() { wake.Signal(c.turned) }

// Close gives up the entry, and with it the relay. It waits up to a second for
// the node to hear, and leaves Streams open. It may be called again.
func (c *Client) Close() {
	c.stop()
	<-c.done
}
