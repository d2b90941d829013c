package lan

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pion/mdns/v2"

	"github.com/tandem/tandem/internal/wake"
)

const (
	// recordLife is in seconds. It is the most that RFC 6762, section 6.7, allows in an answer to a one-shot query.
	recordLife = 10
	// retryEvery lets a room be announced once its network is back, or the user has allowed it.
	retryEvery = 5 * time.Second
)

var errNoNetwork = errors.New("its node is on no private IPv4 network of this machine that carries multicast")

// Announcer answers for at most one room. It has a socket only while it has a room, and speaks only when asked.
type Announcer struct {
	room    atomic.Pointer[Room]
	changed chan struct{}

	// These are Run's.
	name string // of the instance and its host. It is random, since the halves of a split room share a code.
	conn *mdns.Conn
	node netip.Addr // that conn gives
}

// NewAnnouncer returns one with no room.
func NewAnnouncer() *Announcer {
	return &Announcer{changed: make(chan struct{}, 1), name: "tandem-" + strings.ToLower(rand.Text()[:12])}
}

// Set replaces the room, or with nil withdraws it. It does not block.
func (a *Announcer) Set(room *Room) {
	if !reflect.DeepEqual(a.room.Swap(room), room) {
		wake.Signal(a.changed)
	}
}

// Run does the work, until the context ends.
func (a *Announcer) Run(ctx context.Context, logger *slog.Logger) {
	defer a.close()
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-a.changed:
		case <-retry:
		}
		err := a.show(a.room.Load())
		if err == nil {
			retry = nil
			continue
		}
		if retry == nil {
			logger.Warn("cannot announce the room on the LAN", "error", err)
		}
		retry = time.After(retryEvery)
	}
}

func (a *Announcer) show(room *Room) error {
	if room == nil || room.Node.Addr() != a.node {
		a.close()
	}
	if room == nil || room.Node.Addr().IsLoopback() {
		return nil
	}
	if a.conn == nil {
		node := room.Node.Addr()
		on := slices.DeleteFunc(networks(), func(n network) bool { return !n.holds(node) })
		if len(on) == 0 {
			return errNoNetwork
		}
		conn, err := open(on, mdns.WithLocalNames(a.name+".local"), mdns.WithLocalAddress(node.AsSlice()), mdns.WithResponseTTL(recordLife))
		if err != nil {
			return err
		}
		a.conn, a.node = conn, node
	}
	a.conn.Unregister(a.name, service)
	return a.conn.Register(mdns.ServiceInstance{Instance: a.name, Service: service, Port: room.Node.Port(), Text: room.text()})
}

func (a *Announcer) close() {
	if a.conn != nil {
		_ = a.conn.Close() // it has nothing to deliver
		a.conn = nil
	}
}
