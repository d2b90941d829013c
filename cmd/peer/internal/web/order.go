package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/tandem/tandem/cmd/internal/view"
)

const maxOrderBytes = 512

// limitsOf gives the ends of a source's sliders.
func limitsOf(o view.Overview) view.Network {
	if o.Network == nil {
		return view.Network{MaxRTTMS: view.UsualMaxRTTMS, MaxLoss: view.UsualMaxLoss}
	}
	return *o.Network
}

func (s *Server) order(w http.ResponseWriter, r *http.Request) {
	order, err := readOrder(http.MaxBytesReader(w, r.Body, maxOrderBytes), s.limits)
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

func readOrder(body io.Reader, limits view.Network) (o view.Order, err error) {
	text, err := io.ReadAll(body)
	if err != nil {
		return o, err
	}
	if err := json.Unmarshal(text, &o); err != nil {
		return o, err
	}
	switch {
	case o.RTTMS != nil && (*o.RTTMS < 0 || *o.RTTMS > limits.MaxRTTMS):
		return o, fmt.Errorf("rtt_ms is from 0 to %v", limits.MaxRTTMS)
	case o.Loss != nil && (*o.Loss < 0 || *o.Loss > limits.MaxLoss):
		return o, fmt.Errorf("loss is from 0 to %v", limits.MaxLoss)
	}
	switch o.Do {
	case view.DoPad, view.DoNetwork, view.DoCut, view.DoMend, view.DoKill, view.DoAdd:
		return o, nil
	}
	return o, fmt.Errorf("there is no order %q", o.Do)
}
