package handoff

import (
	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/sync/replica"
)

// Notice tells the game how a handoff goes. It comes for each member of the group.
type Notice struct {
	Entity replica.Entity
	State  State
	// From is the giver, or -1 if the entity was an orphan. To is the taker.
	From, To int
	// Tick is the cutover, once there is one: the first World.Tick that the taker writes.
	Tick int
	// Reason comes with Aborted.
	Reason Reason
}

// State is how far a handoff has come.
type State string

// The states.
const (
	// Requested goes to the two parties. Under OnRequest the owner answers with Grant or Refuse.
	Requested State = "requested"
	// Transferring says that the cutover is fixed, and the token is on its way.
	Transferring State = "transferring"
	// Transferred says that the new owner has the entity.
	Transferred State = "transferred"
	// Aborted goes to whoever was told of the request. The taker's draft is blended away.
	Aborted State = "aborted"
)

// Reason is a word that never changes.
type Reason string

// The reasons for Aborted.
const (
	ReasonFixed       Reason = "fixed"       // by its policy; or, for a Touch, it is an avatar
	ReasonLocked      Reason = "locked"      // its owner holds it
	ReasonRefused     Reason = "refused"     // by the owner's game
	ReasonContested   Reason = "contested"   // another claim has won
	ReasonGone        Reason = "gone"        // it has been despawned, or hidden from us
	ReasonTimeout     Reason = "timeout"     // no answer has come
	ReasonUnavailable Reason = "unavailable" // the owner or the taker is out of the match
)

var reasons = [...]Reason{
	authority.IsFixed: ReasonFixed, authority.IsLocked: ReasonLocked, authority.Declined: ReasonRefused, authority.Contested: ReasonContested,
	authority.Gone: ReasonGone, authority.Unanswered: ReasonTimeout, authority.Unavailable: ReasonUnavailable,
}

// Notices lists, in order, what has happened before the world's last Begin.
func (b *Broker) Notices() []Notice { return b.told }

// transferred is the notice that a peer has a group under a token.
func transferred(t authority.Token, to int) Notice {
	n := Notice{State: Transferred, From: t.Giver.Peer, To: to, Tick: t.First}
	if t.Giver == (authority.Holder{}) {
		n.From = -1
	}
	return n
}

func (b *Broker) notify(g replica.Entity, n Notice) {
	for e := range b.custody.Members(g) {
		b.notifyOf(e, n)
	}
}

// maxNotices is several for each entity that a peer can own.
const maxNotices = 4 * replica.MaxEntities

func (b *Broker) notifyOf(e replica.Entity, n Notice) {
	n.Entity = e
	if len(b.news) < maxNotices {
		b.news = append(b.news, n)
	}
}
