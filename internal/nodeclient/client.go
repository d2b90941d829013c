package nodeclient

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// Pauses between attempts double from the one to the other, which is short
	// so that a node that comes back is found within seconds.
	shortestPause = 100 * time.Millisecond
	longestPause  = 2 * time.Second
	// SettleTime is how long a fresh ticket is kept despite Renew: rejections of the
	// old one may still be on their way, and anyone on the path can forge more.
	SettleTime = time.Second
)

// Config sets up a client. Every function may be nil.
type Config struct {
	Dialer   wire.Dialer // whose connections to wire.Node must be reported to the client
	Entropy  io.Reader
	Self     wire.ID
	Identity wire.Identity // of the key that Dialer has
	Hidden   bool          // the node is to tell nobody our address
	// Pin returns the key that the present node must have. Zero accepts any.
	Pin func() wire.Identity
	// Game is for the node's admission. So is what Credential gives for a node with this key.
	Game       string
	Credential func(node wire.Identity) string
	// OnAdmission is told how each hello went: for how long the credential is good, or 0 for ever, or
	// why it was refused.
	OnAdmission func(life time.Duration, refusal error)
	// OnEmbedded is called when a node says that it runs inside a member.
	OnEmbedded func()
	// OnSiblings is told of other nodes that could take the present one's place.
	OnSiblings func([]signalling.Address)
	// OnMoved must set about making another node the present one, as that has asked, and later call Moved.
	OnMoved func(to signalling.Address)
	// OnUnfit is called when the present node answers, but refuses the handshake or cannot restore the
	// entry. It may make another the present one, and reports whether it has.
	OnUnfit func() bool
	// OnTicket is given each new ticket, before the call that earned it is done.
	OnTicket func(relay.Ticket)
	// OnHeld is called when the client has restored its entry by itself, and found
	// that another lineage holds the code.
	OnHeld func()
	Logger *slog.Logger // nil logs nothing
}

// Call is a request, and once it is Done, its outcome. While the node does not answer, the client tries
// again, until the call is abandoned or the next takes its place.
type Call struct {
	request signalling.Message // nil only connects
	Done    bool
	signalling.Answer
	Err error
}

// Client is a wire.ConnHandler for the connections to the node.
type Client struct {
	config Config
	closed bool

	conn  *connection // that holds the entry; nil when there is none
	stale bool        // the node may have forgotten conn
	renew bool        // conn becomes stale once the ticket has settled

	entry      signalling.Message // the last Register or Knock that was granted, which restores the entry
	entrySince time.Duration
	ticket     relay.Ticket
	settledAt  time.Duration // of the ticket

	call      *Call    // that is wanted
	attempt   *attempt // that is under way
	pause     time.Duration
	notBefore time.Duration // for the next attempt
}

// New returns a client that has no connection yet.
func New(c Config) *Client {
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	return &Client{config: c}
}

// Connect dials the node, and checks its key.
func (c *Client) Connect(now time.Duration) *Call { return c.Ask(now, nil) }

// Register enters the room as a member, and makes the room if the node has none with this key. The answer
// says whether another lineage holds the code; only by asking again can ours take it over. A host's
// advert makes the room public. After Knock, or a Register in another role or under the room's former
// key, the ticket stays as a rule.
func (c *Client) Register(now time.Duration, room ed25519.PrivateKey, role signalling.Role, advert *signalling.Advert) *Call {
	claim := signalling.Claim{Identity: c.config.Identity, ID: c.config.Self, Role: role}
	request := signalling.Register{Statement: signalling.Sign(room, claim), Hidden: c.config.Hidden}
	if advert != nil {
		return c.Ask(now, signalling.Publish{Register: request, Advert: *advert})
	}
	return c.Ask(now, request)
}

// Knock enters a room as a joiner, who may talk to its members through the relay, and has a minute to
// become one or to knock again. The answer has one to four contacts.
func (c *Client) Knock(now time.Duration, room code.Code) *Call {
	return c.Ask(now, signalling.Knock{Code: room, ID: c.config.Self, Hidden: c.config.Hidden})
}

// Ask makes any request, such as a Query or a Seek. It need not wait out a pause between attempts.
func (c *Client) Ask(now time.Duration, request signalling.Message) *Call {
	if c.closed {
		return &Call{Done: true, Err: signalling.ErrClosed}
	}
	call := &Call{request: request}
	c.call, c.notBefore = call, 0
	c.Tick(now)
	return call
}

// Abandon makes no further attempt at the last call.
func (c *Client) Abandon() { c.call = nil }

// Renew has the client connect and register again, as when the node no longer knows our ticket. It may
// be called for every packet: the client acts on it at most once in SettleTime.
func (c *Client) Renew() { c.renew = true }

// Turned says that our packets go to another node now, since the last fell silent.
func (c *Client) Turned(now time.Duration) {
	c.drop(c.conn)
	c.notBefore = 0
	if c.attempt != nil {
		c.drop(c.attempt.conn)
		c.hop(now)
	}
}

// Close gives up the entry, and with it the relay. It may be called again.
func (c *Client) Close() {
	if c.attempt != nil {
		c.drop(c.attempt.conn)
	}
	if c.conn != nil {
		c.conn.Close()
	}
	if c.call != nil {
		c.call.Done, c.call.Err = true, signalling.ErrClosed
	}
	*c = Client{config: c.config, closed: true}
}

// wanted reports whether there is a call to serve or an entry to restore.
func (c *Client) wanted() bool { return c.call != nil || c.entry != nil && (c.conn == nil || c.stale) }

// Deadline is when Tick is next due. Any other call may bring it forward.
func (c *Client) Deadline() time.Duration {
	switch {
	case c.attempt != nil:
		return c.attempt.deadline
	case c.wanted():
		return c.notBefore
	case c.renew:
		return c.settledAt
	}
	return clock.Never
}

// Tick gives up an attempt that has taken too long, and begins one that is due.
func (c *Client) Tick(now time.Duration) {
	if c.attempt != nil {
		if now >= c.attempt.deadline {
			c.fail(now, fmt.Errorf("%w (no answer in %v)", signalling.ErrUnreachable, attemptTimeout))
		}
		return
	}
	if _, joiner := c.entry.(signalling.Knock); joiner && now-c.entrySince >= signalling.JoinerLife {
		c.entry = nil
	}
	if c.renew && now >= c.settledAt {
		c.renew, c.stale = false, true
	}
	if !c.wanted() || now < c.notBefore {
		return
	}
	c.attempt = &attempt{call: c.call, request: c.entry}
	if c.call != nil {
		c.attempt.request = c.call.request
	}
	c.send(now)
}

// finish ends the attempt, and its call unless the node was out of reach.
func (c *Client) finish(now time.Duration, answer signalling.Answer, err error) {
	call := c.attempt.call
	c.attempt = nil
	// The router leaves only a node that is silent. One may also have a new key since we heard of it.
	unfit := errors.Is(err, signalling.ErrWrongNode) || errors.Is(err, signalling.ErrNodeFull)
	switch {
	case call == nil && answer.Held && c.config.OnHeld != nil:
		c.config.OnHeld()
	case call == nil && unfit && c.tryAnother():
		c.drop(c.conn)
	case call != nil && !errors.Is(err, signalling.ErrUnreachable):
		call.Done, call.Answer, call.Err = true, answer, err
		if err == nil && answer.Reply == nil && call.request != nil {
			c.entry, c.entrySince = call.request, now
		}
		if c.call == call {
			c.call = nil
		}
	}
	if newCall := c.call != nil && c.call != call; err == nil || newCall || !c.wanted() {
		c.pause, c.notBefore = 0, 0
		return
	}
	c.backOff(now, err)
}

func (c *Client) tryAnother() bool { return c.config.OnUnfit != nil && c.config.OnUnfit() }

func (c *Client) backOff(now time.Duration, err error) {
	log := c.config.Logger.Debug
	if c.pause == 0 {
		log = c.config.Logger.Warn
	}
	log("cannot register with the node; still trying", "reason", signalling.Reason(err), "error", err)
	c.pause = min(max(2*c.pause, shortestPause), longestPause)
	// The jitter spreads out the clients of a node that has restarted.
	var jitter [1]byte
	_, _ = c.config.Entropy.Read(jitter[:]) // zero would do
	c.notBefore = now + c.pause/2 + c.pause/2*time.Duration(jitter[0])/256
}
