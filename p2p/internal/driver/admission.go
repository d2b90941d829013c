package driver

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/event"
)

// maxTrusted is several times the nodes that a peer can know at once.
const maxTrusted = 64

// admission decides which nodes are shown the credential, and what the game is told of their answers.
type admission struct {
	credential string
	// trusted are the keys that the game has pinned, and those that such a node has named.
	trusted []wire.Identity
	// withheld is the key of the node that we have last greeted, if it is none of those and is not on
	// this machine. It is zero otherwise.
	withheld wire.Identity

	notify    func(kind event.Type, reason, text string) // tells the game; nil until there is a match
	expiresAt time.Duration                              // when the credential runs out
	refusal   string                                     // the reason that the game was last told, or ""
	owed      bool                                       // the game is to be told when we are next admitted
	rationed  bool                                       // as the game was last told
}

// trust takes the keys of nodes that the game or the present node has named. An untrusted node's word
// counts for nothing.
func (a *admission) trust(nodes ...signalling.Address) {
	for _, node := range nodes {
		if id := node.Identity; id != (wire.Identity{}) && a.withheld == (wire.Identity{}) && !slices.Contains(a.trusted, id) && len(a.trusted) < maxTrusted {
			a.trusted = append(a.trusted, id)
		}
	}
}

// credentialFor returns what to show the present node, which has proved this key.
func (a *admission) credentialFor(node wire.Identity, loopback bool) string {
	if loopback || slices.Contains(a.trusted, node) {
		a.withheld = wire.Identity{}
		return a.credential
	}
	a.withheld = node
	return ""
}

// explain says so if a node has refused us for lack of a credential that we have.
func (a *admission) explain(node signalling.Address, err error) error {
	if !errors.Is(err, signalling.ErrNotAdmitted) || a.withheld == (wire.Identity{}) || a.credential == "" {
		return err
	}
	node.Identity = a.withheld
	return fmt.Errorf("the node wants the credential, which goes only to a node whose identity is pinned; add that to its address, as the node prints it (the one that answered is %v)", node)
}

// replace takes a new credential. The game is told how the next hello goes, either way.
func (a *admission) replace(credential string) {
	a.credential, a.refusal, a.owed = credential, "", true
}

// heard takes the outcome of a hello.
func (a *admission) heard(now time.Duration, node signalling.Address, life time.Duration, refusal error) {
	if refusal != nil {
		a.refused(signalling.Reason(refusal), a.explain(node, refusal))
		return
	}
	if a.notify != nil && a.owed {
		a.notify(event.NodeRestored, "admitted", "")
	}
	a.refusal, a.owed, a.expiresAt = "", false, never
	if life > 0 {
		a.expiresAt = now + life
	}
}

func (a *admission) refused(reason string, err error) {
	if a.notify != nil && a.refusal != reason {
		a.refusal, a.owed = reason, true
		a.notify(event.NodeRefused, reason, err.Error())
	}
}

// tick tells the game when the credential or the relay's budget runs out, and when there is more budget.
func (a *admission) tick(now time.Duration, rationed bool) {
	if now >= a.expiresAt {
		a.expiresAt = never
		a.refused(signalling.ErrExpired.Reason, signalling.ErrExpired)
	}
	if a.notify == nil || rationed == a.rationed {
		return
	}
	a.rationed = rationed
	if rationed {
		a.notify(event.NodeRefused, signalling.ErrRelayBudget.Reason, "the node has spent this month's relay budget, so only direct paths carry the match")
	} else {
		a.notify(event.NodeRestored, signalling.ErrRelayBudget.Reason, "")
	}
}
