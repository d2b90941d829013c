package nodetest

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/nodeclient"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/stream"
)

// Client runs a nodeclient.Client on the wall clock.
type Client struct {
	born  time.Time
	async *stream.Async

	mu      sync.Mutex
	changed sync.Cond
	client  *nodeclient.Client
	timer   *time.Timer
}

// Connect dials the node. It fills in the Dialer and Entropy, and takes a move for done when OnMoved returns.
func Connect(ctx context.Context, streams *stream.Streams, config nodeclient.Config) (*Client, error) {
	c := &Client{born: time.Now()}
	c.changed.L, c.async = &c.mu, &stream.Async{Streams: streams, Locked: c.locked}
	config.Dialer, config.Entropy = c.async, rand.Reader
	if turn := config.OnMoved; turn != nil {
		config.OnMoved = func(to signalling.Address) {
			turn(to)
			c.client.Moved(time.Since(c.born), nil)
		}
	}
	c.client = nodeclient.New(config)
	c.async.Handler = c.client
	c.timer = time.AfterFunc(time.Hour, func() { c.locked(c.client.Tick) })
	if _, err := c.await(ctx, c.client.Connect); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Client) locked(call func(now time.Duration)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	call(time.Since(c.born))
	c.timer.Reset(c.client.Deadline() - time.Since(c.born))
	c.changed.Broadcast()
}

func (c *Client) await(ctx context.Context, ask func(now time.Duration) *nodeclient.Call) (signalling.Answer, error) {
	var call *nodeclient.Call
	c.locked(func(now time.Duration) { call = ask(now) })
	defer context.AfterFunc(ctx, func() { c.locked(c.client.Tick) })()
	c.mu.Lock()
	defer c.mu.Unlock()
	for !call.Done {
		if ctx.Err() != nil {
			return signalling.Answer{}, fmt.Errorf("%w (%w)", signalling.ErrUnreachable, ctx.Err())
		}
		c.changed.Wait()
	}
	return call.Answer, call.Err
}

// Register reports whether another lineage holds the code.
func (c *Client) Register(ctx context.Context, room ed25519.PrivateKey, role signalling.Role, advert *signalling.Advert) (bool, error) {
	answer, err := c.await(ctx, func(now time.Duration) *nodeclient.Call { return c.client.Register(now, room, role, advert) })
	return answer.Held, err
}

// Knock returns a room's contacts.
func (c *Client) Knock(ctx context.Context, room code.Code) ([]signalling.Contact, error) {
	answer, err := c.await(ctx, func(now time.Duration) *nodeclient.Call { return c.client.Knock(now, room) })
	return answer.Contacts, err
}

// List returns a page of public rooms.
func (c *Client) List(ctx context.Context, q signalling.Query) (signalling.Page, error) {
	answer, err := c.await(ctx, func(now time.Duration) *nodeclient.Call { return c.client.Ask(now, q) })
	page, _ := answer.Reply.(signalling.Page)
	return page, err
}

// Renew does not wait, so it may be called under a lock that the callbacks take.
func (c *Client) Renew() { go c.locked(func(time.Duration) { c.client.Renew() }) }

// Close waits up to a second for the node to hear, and leaves the streams open.
func (c *Client) Close() {
	c.locked(func(time.Duration) { c.client.Close() })
	c.async.Wait()
	c.timer.Stop()
}

// Turned says that the test sends our packets to another node now.
func (c *Client) Turned() { c.locked(c.client.Turned) }
