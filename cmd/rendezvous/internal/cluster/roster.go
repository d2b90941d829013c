package cluster

import (
	"encoding/json"
	"log/slog"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
)

// missedFor is how long a node that has gone is looked for where it was. It may come back with no
// address to join, as the first node of a cluster does.
const missedFor = time.Hour

// protocols are our versions of what nodes say to each other. docs/protocol.md has the rules.
var protocols = wire.Versions{1}

// card is a node's metadata.
type card struct {
	Versions wire.Versions `json:"versions"`
	Address  string        `json:"address"` // with its key
	Started  int64         `json:"started"`
	Draining bool          `json:"draining,omitzero"`
}

type member struct {
	rendezvous.Sibling
	name    string
	gossip  netip.AddrPort
	started int64
}

// roster is our own copy of who is alive. Memberlist's is behind a lock that it holds while it calls us.
type roster struct {
	name     string
	self     signalling.Address
	started  int64
	log      *slog.Logger
	draining atomic.Bool

	lock    sync.Mutex
	members map[string]member // by name, ourselves included
	current []member          // the others; replaced, never changed
	missed  map[netip.AddrPort]time.Time
}

func newRoster(name string, self signalling.Address, log *slog.Logger) *roster {
	return &roster{name: name, self: self, started: time.Now().UnixNano(), log: log, members: map[string]member{}, missed: map[netip.AddrPort]time.Time{}}
}

func (r *roster) card() []byte {
	text, _ := json.Marshal(card{protocols, r.self.String(), r.started, r.draining.Load()}) // it has no field that could fail
	return text
}

// NotifyJoin implements memberlist.EventDelegate.
func (r *roster) NotifyJoin(n *memberlist.Node) { r.NotifyUpdate(n) }

// NotifyUpdate implements memberlist.EventDelegate.
func (r *roster) NotifyUpdate(n *memberlist.Node) {
	var c card
	_ = json.Unmarshal(n.Meta, &c) // then it has no versions, or no address
	if !protocols.Shares(c.Versions) {
		r.log.Warn("a node of the cluster shares no protocol version with this one, and is left out; update the older",
			"gossip", n.Address(), "theirs", c.Versions.String(), "ours", protocols.String())
		return
	}
	address, err := signalling.ParseAddress(c.Address)
	if err != nil {
		r.log.Warn("a node of the cluster has no usable public address", "gossip", n.Address())
		return
	}
	ip, _ := netip.AddrFromSlice(n.Addr)
	m := member{rendezvous.Sibling{Address: address, Draining: c.Draining}, n.Name, netip.AddrPortFrom(ip.Unmap(), n.Port), c.Started}
	r.lock.Lock()
	defer r.lock.Unlock()
	if _, known := r.members[m.name]; !known && m.name != r.name {
		r.log.Info("a node has joined the cluster", "node", address.String())
	}
	r.members[m.name] = m
	r.review()
}

// NotifyLeave implements memberlist.EventDelegate.
func (r *roster) NotifyLeave(n *memberlist.Node) {
	r.lock.Lock()
	defer r.lock.Unlock()
	if m, known := r.members[n.Name]; known && m.name != r.name {
		r.log.Info("a node has left the cluster", "node", m.String())
		delete(r.members, m.name)
		r.missed[m.gossip] = time.Now()
		r.review()
	}
}

// review leaves out the earlier runs of a node that has restarted, which seem alive for some seconds more.
func (r *roster) review() {
	all := slices.Collect(maps.Values(r.members))
	r.current = slices.DeleteFunc(slices.Clone(all), func(m member) bool {
		return m.name == r.name || slices.ContainsFunc(all, func(later member) bool {
			samePlace := later.gossip == m.gossip || later.Host == m.Host && later.Port == m.Port
			return samePlace && (later.started > m.started || later.name == r.name)
		})
	})
}

func (r *roster) others() []member {
	r.lock.Lock()
	defer r.lock.Unlock()
	return r.current
}

func (r *roster) ownAddr() netip.AddrPort {
	r.lock.Lock()
	defer r.lock.Unlock()
	return r.members[r.name].gossip
}

// Siblings implements rendezvous.Cluster.
func (r *roster) Siblings() (siblings []rendezvous.Sibling) {
	for _, m := range r.others() {
		siblings = append(siblings, m.Sibling)
	}
	return siblings
}

// absent returns those of the seeds, and of the nodes that have gone, where no member is.
func (r *roster) absent(seeds []netip.AddrPort) []netip.AddrPort {
	r.lock.Lock()
	defer r.lock.Unlock()
	maps.DeleteFunc(r.missed, func(_ netip.AddrPort, since time.Time) bool { return time.Since(since) > missedFor })
	wanted := maps.Clone(r.missed)
	for _, seed := range seeds {
		wanted[seed] = time.Time{}
	}
	for _, m := range r.members {
		delete(wanted, m.gossip)
	}
	return slices.Collect(maps.Keys(wanted))
}
