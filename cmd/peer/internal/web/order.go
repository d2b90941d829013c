package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

const (
	maxOrderBytes = 512
	// The ends of the sliders, beyond which a room soon breaks up.
	maxRTTMS = 500
	maxLoss  = 0.5
)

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

func (s *Server) order(w http.ResponseWriter, r *http.Request) {
	order, err := readOrder(http.MaxBytesReader(w, r.Body, maxOrderBytes))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		http.Error(w, fmt.Sprintf("an order has at most %d bytes", maxOrderBytes), http.StatusRequestEntityTooLarge)
	} else if err != nil {
		http.Error(w, "bad order: "+err.Error(), http.StatusBadRequest)
	} else if err := s.source.Do(order); err != nil {
		// No error of HTTP's: the page asked properly, and the match has moved on.
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprint(w, err)
	} else {
		w.WriteHeader(http.StatusNoContent)
	}
}

func readOrder(body io.Reader) (o Order, err error) {
	text, err := io.ReadAll(body)
	if err != nil {
		return o, err
	}
	if err := json.Unmarshal(text, &o); err != nil {
		return o, err
	}
	switch {
	case o.RTTMS != nil && (*o.RTTMS < 0 || *o.RTTMS > maxRTTMS):
		return o, fmt.Errorf("rtt_ms is from 0 to %d", maxRTTMS)
	case o.Loss != nil && (*o.Loss < 0 || *o.Loss > maxLoss):
		return o, fmt.Errorf("loss is from 0 to %v", maxLoss)
	}
	switch o.Do {
	case DoPad, DoNetwork, DoCut, DoMend, DoKill, DoAdd:
		return o, nil
	}
	return o, fmt.Errorf("there is no order %q", o.Do)
}
