package rollback

// MaxRetained is the most saved states that View.Retain adds to those that rollback needs.
const MaxRetained = 24

// View is who takes part in a match, and how, as all its peers have agreed. Package
// roster keeps that agreement.
type View struct {
	// Version rises with every change of Eras, Host or Present.
	Version int
	// Barrier is the Version of the last barrier, and BarrierFrame the first frame that no
	// present peer had then settled. Packets from before a barrier are refused.
	Barrier, BarrierFrame int
	Host                  int
	// Stop, unless it is 0, is a frame that nobody steps. End, unless it is 0, is the match's last
	// state, which is always saved so that the peers can compare it.
	Stop, End int
	// Audited is the Version of the last verdict on a desync. Checksums from before it
	// are ignored, and comparing starts afresh.
	Audited int
	// Retain keeps each confirmed state until the other peers have agreed to its checksum, up to
	// MaxRetained of them. The first state of a desync is then asked of the game with a DoShare.
	Retain bool
	// Spare keeps each confirmed state until another present peer has settled its frame, up to
	// Rules.MaxSpare of them, for Resume.
	Spare bool
	// Present are the peers that settle frames. Followers only receive them.
	Present, Followers []int
	// Own has a bit for each of this peer's seats, whether or not it is present.
	Own uint64
	// Eras are in the order of their frames. The session keeps them, unchanged.
	Eras []Era
}

// Era is a run of frames, up to the next era's, in which nobody comes or goes.
type Era struct {
	From int
	// Served means that the host collects the inputs and sends out final frames.
	// Otherwise each peer sends its inputs to all.
	Served bool
	Seats  []Seat
	// Arrivals describe the players who join in its first frame.
	Arrivals []Arrival `json:",omitempty"`
}

// Arrival is what the game is told of a player who takes a seat.
type Arrival struct {
	Seat int
	Name string `json:",omitzero"`
	Data []byte `json:",omitempty"`
}

// Seat is the state of one seat in an era.
type Seat struct {
	State SeatState `json:",omitzero"`
	// Player is the number by which the game knows its holder.
	Player int `json:",omitzero"`
	// Source is the peer that gives its inputs, and Seated the Version in which that peer took the seat.
	// Inputs that were sent under an earlier one are void.
	Source int `json:",omitzero"`
	Seated int `json:"Tenure,omitzero"`
}

// SeatState says whether a seat has a player, and gives inputs.
type SeatState uint8

// The states of a seat.
const (
	Empty SeatState = iota
	Present
	Absent
)
