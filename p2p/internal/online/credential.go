package online

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match"
)

// maxVouched is several times the nodes that a peer can know at once.
const maxVouched = 64

// admission is our standing with the nodes. It is under the endpoint's lock.
type admission struct {
	credential string
	// vouched are the keys that the game has pinned, and those that such a node has named.
	vouched []wire.Identity
	// withheld is the key of the node that we have last greeted, if it is none of those and is not on
	// this machine. It is zero otherwise.
	withheld wire.Identity

	expiry   *time.Timer
	refusal  string // the reason that the game was last told, or ""
	owed     bool   // the game is to be told when we are next admitted
	rationed bool   // as the game was last told
}

func (a *admission) vouch(nodes ...rendezvous.Address) {
	for _, node := range nodes {
		if id := node.Identity; id != (wire.Identity{}) && a.withheld == (wire.Identity{}) && !slices.Contains(a.vouched, id) && len(a.vouched) < maxVouched {
			a.vouched = append(a.vouched, id)
		}
	}
}

// credentialFor returns what to show the present node, which has proved this key.
func (e *endpoint) credentialFor(node wire.Identity) string {
	e.Lock()
	defer e.Unlock()
	a := &e.admission
	if a.withheld = (wire.Identity{}); slices.Contains(a.vouched, node) || e.router.Node(e.Now()).Loopback {
		return a.credential
	}
	a.withheld = node
	return ""
}

// explainRefusal says so if the node has refused us for lack of a credential that we have.
func (e *endpoint) explainRefusal(err error) error {
	pinned := e.address()
	e.Lock()
	defer e.Unlock()
	if pinned.Identity = e.admission.withheld; !errors.Is(err, rendezvous.ErrNotAdmitted) || pinned.Identity == (wire.Identity{}) || e.admission.credential == "" {
		return err
	}
	return fmt.Errorf("the node wants the credential, which goes only to a node whose identity is pinned; add that to its address, as the node prints it (the one that answered is %v)", pinned)
}

// setCredential greets the node anew, so that the game learns soon whether it is good.
func (e *endpoint) setCredential(credential string) {
	e.Lock()
	defer e.Unlock()
	e.admission.credential, e.admission.refusal = credential, ""
	e.admission.owed = true
	e.renew()
}

// admitted takes the outcome of a greeting.
func (e *endpoint) admitted(life time.Duration, refusal error) {
	if refusal != nil {
		e.tellRefusal(rendezvous.Reason(refusal), e.explainRefusal(refusal))
		return
	}
	e.Lock()
	defer e.Unlock()
	a := &e.admission
	if e.match != nil && a.owed {
		e.match.Notify(match.NodeRestored, "admitted", "")
	}
	if a.refusal, a.owed = "", false; a.expiry != nil {
		a.expiry.Stop()
	}
	if life > 0 {
		a.expiry = time.AfterFunc(life, func() { e.tellRefusal(rendezvous.ErrExpired.Reason, rendezvous.ErrExpired) })
	}
}

func (e *endpoint) tellRefusal(reason string, err error) {
	e.Lock()
	defer e.Unlock()
	if a := &e.admission; e.match != nil && !e.closed && a.refusal != reason {
		a.refusal, a.owed = reason, true
		e.match.Notify(match.NodeRefused, reason, err.Error())
	}
}

// tellRationing, under the lock, tells the game when the relay's budget runs out, and when there is more.
func (e *endpoint) tellRationing(rationed bool) {
	if e.match == nil || rationed == e.admission.rationed {
		return
	}
	if e.admission.rationed = rationed; rationed {
		e.match.Notify(match.NodeRefused, rendezvous.ErrRelayBudget.Reason, "the node has spent this month's relay budget, so only direct paths carry the match")
	} else {
		e.match.Notify(match.NodeRestored, rendezvous.ErrRelayBudget.Reason, "")
	}
}
