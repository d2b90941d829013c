package p2p

import (
	"crypto/ed25519"

	"github.com/tandem/tandem/p2p/internal/match"
)

// Event is one piece of news. Its Type says which fields are set; Peer, Seat and Frame
// are otherwise -1.
type Event struct {
	Type              EventType
	Peer, Seat, Frame int
	// Reason is a word that never changes. Text is for people. It may come from another
	// player, so show it as text and nothing else.
	Reason, Text string
	Path         Path
	Topology     Topology
	Done, Total  int
	Joiner       int
	Identity     ed25519.PublicKey
}

// EventType tells events apart. Later releases add types; ignore unknown ones.
type EventType string

// An event about a peer's seats comes once for each, or with Seat -1 if it has none.
// The simulation learns of the same changes from Step.Changes, a little later.
const (
	// Knocked, under Rules.Vet, says that a Joiner with this Identity waits for the
	// host's Admit or Refuse. It is refused after 15 s.
	Knocked EventType = match.Knocked
	// Joined says that Peer has been given Seat. It comes for our own seats too.
	Joined EventType = match.Joined
	// Started comes with this peer's first step, or when it begins to catch up.
	Started EventType = match.Started
	// Absent says that the match goes on without Peer's inputs for Seat, and Returned
	// that it has them again.
	Absent   EventType = match.Absent
	Returned EventType = match.Returned
	// Left says that Peer has given up Seat. The Reason is "quit", "timeout", or
	// "removed", which comes with the host's Text.
	Left EventType = match.Left
	// HostChanged says that Peer is the host now.
	HostChanged EventType = match.HostChanged
	// TopologyChanged says that the match is about to move to Topology.
	TopologyChanged EventType = match.TopologyChanged
	// Split follows the Left events of peers that took the majority with them. They may
	// be playing on; we go on as a match of our own, and the two never merge.
	Split EventType = match.Split
	// CodeChanged says that Room.Code is another now.
	CodeChanged EventType = match.CodeChanged
	// Transfer says that Done of the Total bytes of a state have reached Peer, which is
	// us or, on the host, a guest.
	Transfer EventType = match.Transfer
	// TransferFailed, on the host, says that Peer cannot be sent the state, with Reason
	// "state_too_large" and a Text.
	TransferFailed EventType = match.TransferFailed
	// Desync says that Peer's game and ours have differed since state Frame.
	Desync EventType = match.Desync
	// PathChanged says that packets to Peer now take Path, or that the Reason why
	// it is not Direct has changed. See PeerStats.Reason.
	PathChanged EventType = match.PathChanged
	// Dismissed says that this peer is out of the room, and the status Ended. The Reason
	// is "removed" or "timeout" as for Left; "state_too_large"; "stranded" if it lost the
	// others while it had no state; or "broken" if the host sent what no Tandem would.
	Dismissed EventType = match.Ended
)

func publicEvent(e match.Event) Event {
	event := Event{
		Type: EventType(e.Type), Peer: e.Peer, Seat: e.Seat, Frame: e.Frame, Reason: e.Reason, Text: e.Text,
		Topology: Topology(e.Topology), Done: e.Done, Total: e.Total, Joiner: e.Joiner,
	}
	switch event.Type {
	case PathChanged:
		event.Path = Path(e.Route.String())
	case Knocked:
		event.Identity = append(event.Identity, e.Identity[:]...)
	}
	return event
}
