package control

import (
	"slices"
	"time"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
)

// Interval is how often a member checks its timeouts, and repeats a message that may have been lost.
const Interval = 50 * time.Millisecond

// Due reports whether a message that was last sent at a time is to be repeated. It allows for a timer
// that fires a little early.
func Due(now, sent time.Duration) bool { return now-sent >= Interval*9/10 }

// Message has one field set, except that Space comes with Keys.
type Message struct {
	// These pass between a joiner and a member, on their stream.
	Hello    *Hello              `json:",omitempty"`
	Wait     bool                `json:",omitzero"`
	Redirect *signalling.Contact `json:",omitempty"`
	Refusal  *Refusal            `json:",omitempty"`
	Welcome  *Welcome            `json:",omitempty"`

	// These pass between members, on their stream. Keys is the sender's key share for their link.
	Space    int       `json:",omitzero"`
	Keys     []byte    `json:",omitempty"`
	Remove   *Removal  `json:",omitempty"`
	Accuse   wire.ID   `json:",omitzero"`
	Requests *Requests `json:"Wish,omitempty"`
	Links    *Links    `json:",omitempty"`
	Want     *Want     `json:",omitempty"`
	Header   *Header   `json:"Offer,omitempty"`
	Got      *Got      `json:",omitempty"`

	// These go in datagrams. Bye and Out, which cannot be repeated, take the stream as well.
	Heartbeat *Heartbeat  `json:"Pulse,omitempty"`
	Freeze    *Freeze     `json:"Open,omitempty"`
	Frozen    *Frozen     `json:"Report,omitempty"`
	Poll      *Poll       `json:",omitempty"`
	Vote      *Vote       `json:",omitempty"`
	Node      uint16      `json:",omitzero"` // the port of the node that the host has started
	Try       int         `json:",omitzero"` // the host asks for a trial of the uplink, at so many bytes a second
	Bye       bool        `json:",omitzero"`
	Out       *roster.Why `json:",omitempty"`
}

// Heartbeat is sent when a member has no inputs to send, or has something to say that they cannot.
// Otherwise its inputs are its only sign of life.
type Heartbeat struct {
	// Deaf says that nothing has come from the receiver lately.
	Deaf bool `json:",omitzero"`
	// Active says that the sender's game is calling Advance.
	Active bool `json:",omitzero"`
	// Deposed says that the sender has no majority, or has stopped leading. Unfit says that it leads, but
	// that its game cannot do a host's work.
	Deposed, Unfit bool `json:",omitzero"`
	// Contested tells the leader that another member claims the lead, and asks whether it is Deposed.
	Contested bool `json:",omitzero"`
	// Successor is the member to which the sender is passing the lead.
	Successor wire.ID `json:"Heir,omitzero"`
	// Leaving says that the sender's game has gone, so that it should not be made the host.
	Leaving bool `json:",omitzero"`
	// Hostless says that the sender has no working host, and CanFound that it could begin a new log.
	Hostless bool `json:"Lost,omitzero"`
	CanFound bool `json:"Able,omitzero"`
	// Round is that of the sender's roster, with CanFound.
	Round int `json:",omitzero"`
	// Done says that the sender has confirmed the match's last frame, with no repair under way. Sums are
	// then the checksums of its last states, the final one first. A repeat may have only that.
	Done bool     `json:",omitzero"`
	Sums []uint32 `json:",omitempty"`
	// Ready says that the sender has caught up, and wants its seats.
	Ready bool `json:",omitzero"`
	// These are from the sender's roster.
	Incarnation int `json:"Stint,omitzero"`
	Barrier     int `json:"Sealed,omitzero"`
	Version     int `json:",omitzero"`
}

// Requests are all that a member wants of the roster. It sends them whole to whoever is the host, each time
// that they change, and the roster shows which have been granted. So none is lost with a host, and none is
// granted twice.
type Requests struct {
	roster.Update
	// Add are further local players, beyond the Have seats that it holds.
	Add  []roster.Profile `json:",omitempty"`
	Have int
	// Hold asks for a pause, or for its end, and Holds numbers that request.
	Hold  *bool `json:",omitempty"`
	Holds int
	// Finish asks for the match to end at a frame below MaxFinish.
	Finish *int `json:",omitempty"`
}

// MaxFinish keeps the frames that follow a finish clear of overflow.
const MaxFinish = 1 << 29

// Removal is a host's order to keep an identity out. It names the identity, since the member may be
// leaving by itself, or coming back, at the same moment.
type Removal struct {
	Identity wire.Identity
	Text     string
}

// Links is what a guest tells the host of its paths to the others.
type Links struct {
	// Of its paths to the other Guests, so many have Failed to be direct.
	Guests, Failed int
	// RTT is one more than the mean round trip to all others, in steps of 20 ms. It is 0 until that is known.
	RTT int
	Uplink
}

// Uplink is what a member knows of its own line, in bytes a second. Each is 0 if it is unknown.
type Uplink struct {
	// Limit is what it sent when the line was last full. Carried is what the line has taken in a trial since then.
	Limit, Carried int `json:",omitzero"`
}

// MaxRate is more than the host of the largest room sends.
const MaxRate = 8 << 20

// Freeze opens a barrier: the receiver is to stop settling frames, and answer with Frozen.
type Freeze struct {
	Ballot roster.Ballot
	// Barrier is the leader's last, which the receiver must have applied too.
	Barrier int `json:"Sealed"`
}

// Frozen gives the first frame that its sender has not settled.
type Frozen struct {
	Ballot  roster.Ballot
	Settled int
	Active  bool // as in a Heartbeat
}

// Poll asks for the checksum of a frame's state, unless another barrier has come since.
type Poll struct {
	Barrier int `json:"Sealed"`
	Frame   int
}

// Vote answers a Poll.
type Vote struct {
	Poll
	Sum     uint32
	Abstain bool `json:",omitzero"`
}

// Want asks for a state.
type Want struct {
	Transfer uint32
	// Repair asks for the state of Frame, for a member that has the inputs. The donor waits for a frame
	// that it has yet to confirm, and gives its newest in place of one that it no longer keeps.
	Repair bool `json:"Mend,omitzero"`
	Frame  int
	Base   Base `json:",omitzero"`
}

// Base describes an earlier state that the sender of a Want holds.
type Base struct {
	Least   int    // the least size of its blocks
	Digests []byte // of each block in turn
}

// Header answers a Want. The state's chunks follow it.
type Header struct {
	Transfer    uint32
	Frame, Size int
	Version     int `json:",omitzero"` // of the donor's roster
}

// Got acknowledges the first Bytes of a state.
type Got struct {
	Transfer uint32
	Bytes    int
}

// Impossible says what no honest member would send in this message, or returns "". It passes the numbers
// that a member only repeats after another.
func (m *Message) Impossible(from wire.ID) string {
	frame := func(f int) bool { return f >= 0 && f < 1<<30 }
	count := func(n int) bool { return n >= 0 && n <= roster.MaxMembers }
	rate := func(n int) bool { return n >= 0 && n <= MaxRate }
	switch r := m.Requests; {
	case m.Hello != nil && !Seatable(m.Hello.Players), r != nil && (!Seatable(r.Profiles) || !Seatable(r.Add)):
		return "more players, or larger profiles, than a room holds"
	case r != nil && r.ID != from:
		return "a request in another's name"
	case r != nil && r.Finish != nil && (*r.Finish < 0 || *r.Finish >= MaxFinish),
		m.Frozen != nil && !frame(m.Frozen.Settled), m.Header != nil && !frame(m.Header.Frame):
		return "a frame that no match reaches"
	case m.Header != nil && m.Header.Size < 0, m.Links != nil && (!count(m.Links.Guests) || !count(m.Links.Failed)):
		return "an impossible count"
	case !rate(m.Try), m.Links != nil && (!rate(m.Links.Limit) || !rate(m.Links.Carried)):
		return "an impossible rate"
	}
	return ""
}

// Seatable reports whether some room could hold these players.
func Seatable(players []roster.Profile) bool {
	return len(players) <= rollback.MaxTickOnlySeats && !slices.ContainsFunc(players, func(p roster.Profile) bool { return p.Validate() != nil })
}
