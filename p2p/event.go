package p2p

import "github.com/tandem/tandem/p2p/internal/match/event"

// Event is one piece of news. Its Type says which fields are set.
//
//	Type              EventType
//	Peer, Seat, Frame int    // -1 where they do not apply
//	Reason            string // a word that never changes
//	Text              string // for people; it may come from another player, so show it only as text
//	Path              Path
//	Topology          Topology
//	Done, Total       int
//	Joiner            int
//	Identity          ed25519.PublicKey
type Event = event.Event

// EventType tells events apart. Later releases add types; ignore unknown ones.
type EventType = event.Type

// An event about a peer's seats comes once for each, or with Seat -1 if it has none.
// The simulation learns of the same changes from Step.Changes, a little later.
const (
	// Knocked, under Rules.Vet, says that a Joiner with this Identity waits for the
	// host's Admit or Refuse. The Reason is "player", with its name as Text,
	// "headless" or "spectator". It is refused after 15 s.
	Knocked EventType = event.Knocked
	// Mismatched says that this peer has turned a joiner away with ErrMismatch. Joiners ask the host
	// first. The Reason is "protocol" for another release of Tandem, "game" or "schema", and Text names
	// both sides' versions. It comes at most once a second.
	Mismatched EventType = event.Mismatched
	// Joined says that Peer has been given Seat. It comes for our own seats too.
	Joined EventType = event.Joined
	// SeatRefused says that the room filled before AddPlayer was heard.
	SeatRefused EventType = event.SeatRefused
	// SpectatorJoined and SpectatorLeft are Joined and Left for a spectator.
	SpectatorJoined EventType = event.SpectatorJoined
	SpectatorLeft   EventType = event.SpectatorLeft
	// LobbyChanged says that Room.Lobby has other names, data, flags or settings, or that
	// loading was called off for lack of players.
	LobbyChanged EventType = event.LobbyChanged
	// Loading, under WhenReady, asks the game to set up state 0 from Room.Lobby, and then to
	// call Room.Loaded. It also comes to those who join later.
	Loading EventType = event.Loading
	// Held says that Peer has paused the match, at Frame, and Resumed that it goes on.
	Held    EventType = event.Held
	Resumed EventType = event.Resumed
	// Finished says that the match has ended as Room.Finish asked, with that Frame. The
	// game must be in state 0 again before the next one starts, which under WhenSeated may
	// be with the next call.
	Finished EventType = event.Finished
	// Started comes with this peer's first step, or when it begins to catch up.
	Started EventType = event.Started
	// Absent says that the match goes on without Peer's inputs for Seat, and Returned
	// that it has them again.
	Absent   EventType = event.Absent
	Returned EventType = event.Returned
	// Left says that Peer has given up Seat. The Reason is "quit"; "timeout"; "removed",
	// which comes with the host's Text; or "misbehaved" if it sent what no Tandem would.
	Left EventType = event.Left
	// HostChanged says that Peer is the host now.
	HostChanged EventType = event.HostChanged
	// TopologyChanged says that the match is about to move to Topology.
	TopologyChanged EventType = event.TopologyChanged
	// Split follows the Left events of peers that took the majority with them. They may
	// be playing on; we go on as a match of our own, and the two never merge.
	Split EventType = event.Split
	// CodeChanged says that Room.Code is another now.
	CodeChanged EventType = event.CodeChanged
	// Transfer says that Done of the Total bytes of a state have reached Peer, which is
	// us or, on the host, a guest.
	Transfer EventType = event.Transfer
	// TransferFailed, on the host, says that Peer cannot be sent the state, with Reason
	// "state_too_large" and a Text.
	TransferFailed EventType = event.TransferFailed
	// Desync says that Peer's game has differed from the majority's, or on a tie from the
	// host's, since state Frame. If that is the first state that was compared, a Text says what to check.
	Desync EventType = event.Desync
	// Repaired says that our game has just been given the right state of Frame.
	Repaired EventType = event.Repaired
	// RepairFailed says that Peer stays out of sync. The Reason is "diverging" after three
	// repairs in quick succession, or "state_too_large".
	RepairFailed EventType = event.RepairFailed
	// DesyncReport says that a report on the desync of Frame is in the file that Text names.
	DesyncReport EventType = event.DesyncReport
	// ReportFailed says that it could not be written, and Text says why.
	ReportFailed EventType = event.ReportFailed
	// RecordingFailed says that Options.Record gets no more frames, and Text says why. What
	// the file has can still be played.
	RecordingFailed EventType = event.RecordingFailed
	// PathChanged says that packets to Peer now take Path, or that the Reason why
	// it is not Direct has changed. See PeerStats.Reason.
	PathChanged EventType = event.PathChanged
	// NodeRefused says that the node serves this peer no longer, or soon will not, with a Text. The Reason
	// is "token_expired" or "not_admitted", which SetCredential cures, "relay_budget", or one of the node's
	// limits. Direct paths go on.
	NodeRefused EventType = event.NodeRefused
	// NodeRestored says that it does again. The Reason is "admitted" or "relay_budget".
	NodeRestored EventType = event.NodeRestored
	// Dismissed says that this peer is out of the room, and the status Ended. The Reason
	// is "removed", "misbehaved" or "timeout" as for Left; "state_too_large"; "stranded" if it lost
	// the others while it had no state; or "broken" if the host sent what no Tandem would.
	// A Replay ends with "replay_ended", "replay_cut" if its file was cut short, or "broken"
	// if the file can no longer be read.
	Dismissed EventType = event.Dismissed
)
