package custody

import (
	"iter"
	"time"
)

// The bounds of the memory, in bytes, that one peer's entities may take at another.
const (
	DefaultMemory = 100 << 20
	MinMemory     = 16 << 20
	MaxMemory     = 1 << 30
)

// Terms are a group's rules of ownership, packed by handoff's arbiter. They never change.
// A group with none, 0, stays with the peer that spawned it.
type Terms uint64

// Role is what one peer does with a group.
type Role uint8

// The roles.
const (
	Unknown Role = iota // it has at most a memory of the token
	Adrift              // it has a copy, and no stream from the token's owner
	Copy                // it follows the owner's stream
	Owner
)

// Marks are what an owner says of a group. The next owner starts without them.
type Marks struct{ Locked, Frozen bool }

// Title is what one peer knows of a group's ownership.
type Title struct {
	Token
	Marks
	Terms Terms
	Role  Role
	// Ended, for an Unknown group, says that it has been despawned.
	Ended bool
}

// Keeper is a replica.World, as package handoff works it. Its methods take the names of groups,
// and do nothing with one that is in no role for them.
type Keeper interface {
	// SetAgent names the one agent. Without one, a world has no dealings in tokens.
	SetAgent(Agent)
	Self() (peer int, space uint32)
	Now() time.Duration
	Period() time.Duration
	// Played counts the ticks that the game has had to simulate.
	Played() int
	// Link describes our dealings with a peer, which may be ourselves.
	Link(peer int) (rtt time.Duration, load int)
	// Leaving reports whether a peer, which may be ourselves, has said that it is.
	Leaving(peer int) bool
	// Full reports whether we own as much as we may.
	Full() bool
	// Burdened reports whether we own so much that we need the rest for our own game.
	Burdened() bool

	// Found gives terms to a group that we have spawned in this tick.
	Found(g Name, terms Terms, self Holder)
	// GroupOf returns an entity's group, or 0.
	GroupOf(entity Name) Name
	// Writes reports whether an entity is ours, or in our draft. One that came after the claim is not.
	Writes(entity Name) bool
	Members(g Name) iter.Seq[Name]
	// Owned yields our groups that have terms.
	Owned() iter.Seq[Name]
	Title(g Name) Title
	// Newest is the last tick for which the group's values are known to be an owner's.
	Newest(g Name) int
	// Rested is how long one of our groups has been unchanged.
	Rested(g Name) time.Duration
	// Controlled reports whether any member has a controller; or that one, unless it is -1.
	Controlled(g Name, peer int) bool
	// Shows reports whether a peer may see one of our groups.
	Shows(g Name, peer int) bool
	Mark(g Name, m Marks)

	// Claim lets the game write a draft of a copy, and streams that to the others, in the hope
	// of the next token. Only if the draft is the game's own act does any of it outlast the claim.
	Claim(g Name, self Holder, act bool) bool
	// Abandon discards the draft.
	Abandon(g Name)
	// Snapshot is all that we hold of a group, hidden state included.
	Snapshot(g Name) []byte
	// Pass, during the agent's Flush, makes one of our groups a copy once this tick is sent.
	Pass(g Name, t Token)
	// Assume makes us the owner, from a snapshot of the tick asOf. Further snapshots, by peer, give
	// the fields that only a controller holds. It fails if the first is malformed, or we have no room.
	Assume(g Name, t Token, asOf int, snapshot []byte, controllers map[int][]byte) bool
	// Renew defines one of our groups again, under its token or a later one of ours.
	Renew(g Name, t Token)
	// Learn takes note of a token that is newer than a copy's.
	Learn(g Name, t Token)
	// Forget despawns a copy.
	Forget(g Name, ended bool)
	// Finish despawns all our entities, now that so many matches of the room have finished.
	Finish(matches int)
	// Expire does the same to one group, which has reached us after its match.
	Expire(g Name)
	// Fence cuts every group off from an owner that the agent now finds void, even if that is us.
	Fence()

	// Post sends a peer's agent a note, reliably and in order, unless it is too far behind.
	Post(peer int, note []byte) bool

	// Blame says that a peer has sent what no honest one can; what completes "it sent". OnBlame names
	// who is told of that, inside Receive or Begin. It must not call the World.
	Blame(peer int, what string)
	OnBlame(func(peer int, space uint32, what string))

	// Backlog is what we have yet to deliver before we can leave.
	Backlog() Backlog
	// Detach moves all that the world holds to a new *replica.World, and leaves this one empty.
	Detach() (world any)

	// Tap names who is told of all that the world takes in. Trail makes a world one that is only
	// given that, by Feed, and sends its messages through the live *replica.World.
	Tap(func(Intake))
	Trail(live any)
	Feed(now time.Duration, in Intake)
}

// Backlog is what a world that is leaving has yet to deliver.
type Backlog struct {
	// Size falls as things arrive, and is 0 once all have.
	Size int
	// Peers lack messages, events or entities that their games would miss.
	Peers []int
	// Unplaced counts the messages and groups that the host, or an owner, has yet to take.
	Unplaced int
	// NeedsHost says that some things are for the host, and that we are the host.
	NeedsHost bool
}

// Intake is one thing that a world has taken from a peer: structure, values, a replica.Message, or
// the token of a Group.
type Intake struct {
	At        time.Duration
	Peer      int
	Structure []byte
	Message   any
	Group     Name
	Token     Token

	Values              []byte
	Seq, Horizon, Floor uint32
}

// KeeperOf returns the Keeper of a *replica.World. That package sets it as it is initialised,
// because a method of World would be open to games too.
var KeeperOf func(world any) Keeper

// DetachAgent is Keeper.Detach for a *handoff.Broker and its world together. That package sets it.
var DetachAgent func(broker any) (movedWorld, movedBroker any)

// Agent is package handoff, as a replica.World calls it.
type Agent interface {
	// Void reports whether a holder has lost its say over groups with these terms.
	Void(h Holder, t Terms) bool
	// Changed says that a group's token or role has changed, by another peer's doing. It must
	// not change the Keeper.
	Changed(g Name, was Title)
	// Premature reports whether a token's owner could not have come by it, as far as the agent knows.
	Premature(t Token, known Title) bool
	// Present reports whether a peer takes part in the match just now.
	Present(peer int) bool
	// Stint counts the times that the match has gone on without a peer.
	Stint(peer int) int
	// Leave begins to pass on the groups that are to outlive us. Unsettled counts those that have yet
	// to go, and says whether any is for the host while that is us.
	Leave()
	Unsettled() (groups int, needsHost bool)
	// Finished reports whether we have seen so many matches of the room finish.
	Finished(matches int) bool
	// Missed says that an owner's stream has been turned down, and should be followed after all.
	// It may only Post.
	Missed(g Name, owner int)
	// Note is called in Begin, for each that has come. It reports whether the note was well formed.
	Note(from int, note []byte) bool
	// As a tick begins, Begin is called before its notes and Begun after. Flush comes before it is sent.
	Begin()
	Begun()
	Flush()
}
