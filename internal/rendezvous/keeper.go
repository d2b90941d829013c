package rendezvous

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/stream"
	"github.com/tandem/tandem/internal/wake"
)

const (
	// attemptTimeout covers a handshake and a request under heavy loss.
	attemptTimeout = 4 * time.Second
	// Pauses between attempts double from the one to the other, which is short
	// so that a node that comes back is found within seconds.
	shortestPause = 100 * time.Millisecond
	longestPause  = 2 * time.Second
	// settleTime is how long a fresh entry is left alone: rejections of the
	// old ticket may still be on their way, and anyone on the path can forge more.
	settleTime = time.Second
	// maxHops covers a node that fails, one that drains and one that gives way.
	maxHops = 4
)

// keeper is the goroutine that owns a client's connection.
type keeper struct {
	*Client
	conn  *stream.Conn // nil when there is none
	stale bool         // the node may have forgotten conn
	known *stream.Conn // the last on which we were welcomed

	call     *call   // being served
	standing message // the last request granted, which restores the entry
	since    time.Time
	ticket   relay.Ticket
	adopted  time.Time // the ticket
}

func (k *keeper) run(ctx context.Context) {
	defer close(k.done)
	for k.await(ctx) {
		for pause := shortestPause; k.wanted(); pause = min(2*pause, longestPause) {
			err := k.attempt(ctx)
			if err == nil || ctx.Err() != nil {
				break
			}
			log := k.config.Logger.Debug
			if pause == shortestPause {
				log = k.config.Logger.Warn
			}
			log("cannot register with the node; still trying", "reason", Reason(err), "error", err)
			// The jitter spreads out the clients of a node that has restarted.
			k.rest(ctx, pause/2+rand.N(pause/2))
		}
	}
	if k.conn != nil {
		k.conn.Close()
	}
}

// rest pauses between attempts. A new call need not wait for the entry that it replaces.
func (k *keeper) rest(ctx context.Context, pause time.Duration) {
	calls := k.calls
	if k.call != nil {
		calls = nil
	}
	select {
	case k.call = <-calls:
	case <-k.turned:
		k.hangUp()
	case <-time.After(pause):
	case <-ctx.Done():
	}
}

// await waits until there may be something to ask, and reports false at Close.
func (k *keeper) await(ctx context.Context) bool {
	var lost, renew <-chan struct{}
	if k.conn != nil {
		lost = k.conn.Done()
	}
	for settled := time.After(settleTime - time.Since(k.adopted)); ; {
		select {
		case <-settled:
			renew = k.renew
			continue
		case <-renew:
			k.stale = true
		case <-lost:
			k.conn = nil
		case <-k.turned:
			k.hangUp()
		case k.call = <-k.calls:
		case <-ctx.Done():
		}
		return ctx.Err() == nil
	}
}

// wanted reports whether there is a call to serve or an entry to restore.
func (k *keeper) wanted() bool {
	if _, joiner := k.standing.(knock); joiner && time.Since(k.since) >= joinerLife {
		k.standing = nil
	}
	for {
		if k.call != nil && !wake.Closed(k.call.abandoned) {
			return true
		}
		select {
		case k.call = <-k.calls:
		default:
			k.call = nil
			return k.standing != nil && (k.conn == nil || k.stale)
		}
	}
}

// attempt serves the call, or else restores the entry. It returns an error if
// there is more to do.
func (k *keeper) attempt(ctx context.Context) error {
	request := k.standing
	if k.call != nil {
		request = k.call.request
	}
	g, err := k.follow(ctx, request)
	if k.call == nil && g.held && k.config.OnHeld != nil {
		k.config.OnHeld()
	}
	// The router leaves only a node that is silent. One may also have a new key since we heard of it.
	if unfit := errors.Is(err, ErrWrongNode) || errors.Is(err, ErrNodeFull); unfit && k.call == nil && k.config.OnUnfit != nil && k.config.OnUnfit() {
		k.hangUp()
	}
	if k.call == nil || errors.Is(err, ErrUnreachable) || ctx.Err() != nil {
		return err
	}
	if err == nil && g.reply == nil {
		k.standing, k.since = request, time.Now()
	}
	k.call.grant, k.call.err = g, err
	close(k.call.done)
	k.call = nil
	if err != nil && k.wanted() {
		return err
	}
	return nil
}

// follow makes a request of whichever node it comes to.
func (k *keeper) follow(ctx context.Context, request message) (grant, error) {
	for range maxHops {
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		turned := make(chan bool)
		go func() {
			select {
			case <-k.turned:
				cancel()
				turned <- true
			case <-attempt.Done():
				turned <- false
			}
		}()
		g, err := k.send(attempt, request)
		to, redirected := g.reply.(moved)
		if redirected {
			err = k.move(attempt, to)
		}
		cancel()
		if <-turned {
			k.hangUp()
		} else if !redirected || err != nil {
			return g, err
		}
		if s, seeks := request.(Seek); seeks {
			s.Trip = 0 // it was to the node that we have left
			request = s
		}
	}
	return grant{}, fmt.Errorf("%w (the nodes send us from one to another)", ErrUnreachable)
}

func (k *keeper) move(ctx context.Context, to moved) error {
	k.hangUp()
	node, err := ParseAddress(to.Node)
	if err != nil || k.config.OnMoved == nil {
		return ErrBadMessage
	}
	return k.config.OnMoved(ctx, node)
}

func (k *keeper) hangUp() {
	if k.conn != nil {
		k.drop(k.conn)
	}
}

// send makes a request, on a new connection if need be. A stale one is kept
// until the new one has the entry: if the node does still know it, the room
// must not lapse in between.
func (k *keeper) send(ctx context.Context, request message) (grant, error) {
	conn := k.conn
	if conn == nil || k.stale {
		var err error
		if conn, err = dial(ctx, k.config); err != nil {
			return grant{}, err
		}
	}
	g, err := k.exchange(ctx, conn, request)
	if err != nil {
		if conn != k.conn || conn != k.known || errors.Is(err, ErrUnreachable) || errors.Is(err, ErrForgedHost) || endsConnection(err) {
			k.drop(conn)
		}
		return grant{}, err
	}
	if k.conn != nil && k.conn != conn {
		k.drop(k.conn)
	}
	k.conn, k.stale = conn, false
	if g.reply == nil && g.ticket != k.ticket {
		k.adopt(g.ticket)
	}
	return g, nil
}

// adopt hands a new ticket over, which answers every Renew so far.
func (k *keeper) adopt(t relay.Ticket) {
	k.ticket, k.adopted = t, time.Now()
	if k.config.OnTicket != nil {
		k.config.OnTicket(t)
	}
	select {
	case <-k.renew:
	default:
	}
}

func (k *keeper) drop(conn *stream.Conn) {
	conn.Abort()
	if conn == k.conn {
		k.conn = nil
	}
}
