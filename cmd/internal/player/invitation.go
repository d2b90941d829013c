package player

import (
	"slices"
	"strings"
	"sync"

	"github.com/tandem/tandem/cmd/internal/view"
	"github.com/tandem/tandem/p2p"
)

// OwnNode is the Options.Settings of a room whose node runs inside its host, and so ends with that.
const OwnNode = "own node"

// Invitation is a room's code with its node, so that it works with no other setting. Of a cluster it names the first.
func Invitation(room *p2p.Room, rendezvous string) string {
	code := room.Code()
	if rendezvous == "" || strings.Contains(code, "@") {
		return code
	}
	first, _, _ := strings.Cut(rendezvous, ",")
	return code + "@" + strings.TrimSpace(first)
}

// invitation is what a page offers to others.
type invitation struct {
	rendezvous string
	ownNode    bool

	mu     sync.Mutex
	text   string
	keeper int // under ownNode, the peer inside which the node runs
}

func newInvitation(room *p2p.Room, rendezvous string) *invitation {
	i := &invitation{rendezvous: rendezvous, ownNode: string(room.Lobby().Settings) == OwnNode}
	i.renew(room)
	return i
}

func (i *invitation) follow(room *p2p.Room, events []p2p.Event) {
	if slices.ContainsFunc(events, func(e p2p.Event) bool { return e.Type == p2p.CodeChanged }) {
		i.renew(room)
	}
}

func (i *invitation) renew(room *p2p.Room) {
	text := Invitation(room, i.rendezvous)
	host := room.Stats().Host
	_, node, _ := strings.Cut(text, "@")
	i.mu.Lock()
	defer i.mu.Unlock()
	if !strings.HasSuffix(i.text, "@"+node) {
		i.keeper = host // only a host starts a node
	}
	i.text = text
}

// current is empty from when the node's keeper goes until the next host has started another.
func (i *invitation) current(members []view.Member) string {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.ownNode && !slices.ContainsFunc(members, func(m view.Member) bool { return m.Peer == i.keeper && m.Present }) {
		return ""
	}
	return i.text
}
