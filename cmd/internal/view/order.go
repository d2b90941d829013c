package view

// Source is what a page shows and controls. No method may wait for the network.
type Source interface {
	Overview() Overview
	Screens() []Screen
	// Do carries out an order whose values are in range. Its error is shown in the page.
	Do(Order) error
}

// The kinds of Order.
const (
	DoPad     = "pad"     // Peer's player holds Pad
	DoNetwork = "network" // every link has RTTMS, or Loss, or both
	DoCut     = "cut"     // the direct path between Peer and Other loses everything
	DoMend    = "mend"    // and works again
	DoKill    = "kill"    // the host stops without a word
	DoAdd     = "add"     // one more player joins
)

// Order is one thing that the page asks for.
type Order struct {
	Do    string   `json:"do"`
	Page  uint32   `json:"page"` // tells the pages of one peer apart
	Peer  int      `json:"peer"`
	Other int      `json:"other"`
	Pad   Pad      `json:"pad"`
	RTTMS *float64 `json:"rtt_ms"`
	Loss  *float64 `json:"loss"`
}

// Pad is the keyboard or gamepad. Y points up.
type Pad struct {
	X     int8 `json:"x"`
	Y     int8 `json:"y"`
	Shove bool `json:"shove"`
	Shoot bool `json:"shoot"`
	Dash  bool `json:"dash"`
}
