package driver

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/event"
)

// maxTrusted is several times the nodes that a peer can know at once.
const maxTrusted = 64

// credential decides which nodes are shown the game's key or token, and what the game is told of their answers.
type credential struct {
	text string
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
func (c *credential) trust(nodes ...signalling.Address) {
	for _, node := range nodes {
		if id := node.Identity; id != (wire.Identity{}) && c.withheld == (wire.Identity{}) && !slices.Contains(c.trusted, id) && len(c.trusted) < maxTrusted {
			c.trusted = append(c.trusted, id)
		}
	}
}

// shownTo returns what to show the present node, which has proved this key.
func (c *credential) shownTo(node wire.Identity, loopback bool) string {
	if loopback || slices.Contains(c.trusted, node) {
		c.withheld = wire.Identity{}
		return strings.TrimSpace(c.text) // one from a file or a web request often ends in a new line
	}
	c.withheld = node
	return ""
}

// explain says so if a node has refused us because it was shown no credential.
func (c *credential) explain(node signalling.Address, err error) error {
	switch {
	case !errors.Is(err, signalling.ErrNotAdmitted):
		return err
	case c.text == "":
		return fmt.Errorf("%w (this peer has no credential for it)", err)
	case c.withheld == (wire.Identity{}):
		return err
	}
	node.Identity = c.withheld
	return fmt.Errorf("the node wants the credential, which goes only to a node whose identity is pinned; add that to its address, as the node prints it (the one that answered is %v)", node)
}

// replace takes a new credential. The game is told how the next hello goes, either way.
func (c *credential) replace(text string) {
	c.text, c.refusal, c.owed = text, "", true
}

// heard takes the outcome of a hello.
func (c *credential) heard(now time.Duration, node signalling.Address, life time.Duration, refusal error) {
	if refusal != nil {
		c.refused(signalling.Reason(refusal), c.explain(node, refusal))
		return
	}
	if c.notify != nil && c.owed {
		c.notify(event.NodeRestored, "admitted", "")
	}
	c.refusal, c.owed, c.expiresAt = "", false, clock.Never
	if life > 0 {
		c.expiresAt = now + life
	}
}

func (c *credential) refused(reason string, err error) {
	if c.notify != nil && c.refusal != reason {
		c.refusal, c.owed = reason, true
		c.notify(event.NodeRefused, reason, err.Error())
	}
}

// tick tells the game when the credential or the relay's budget runs out, and when there is more budget.
func (c *credential) tick(now time.Duration, rationed bool) {
	if now >= c.expiresAt {
		c.expiresAt = clock.Never
		c.refused(signalling.ErrExpired.Reason, signalling.ErrExpired)
	}
	if c.notify == nil || rationed == c.rationed {
		return
	}
	c.rationed = rationed
	if rationed {
		c.notify(event.NodeRefused, signalling.ErrRelayBudget.Reason, "the node has spent this month's relay budget, so only direct paths carry the match")
	} else {
		c.notify(event.NodeRestored, signalling.ErrRelayBudget.Reason, "")
	}
}
