package sidecar

import (
	"slices"
	"time"

	"github.com/tandem/tandem/p2p"
)

type advanced struct {
	Status     string    `json:"status"`
	InputFrame *int      `json:"input_frame"`
	Frame      int       `json:"frame"`
	Confirmed  int       `json:"confirmed"`
	KeepFrom   int       `json:"keep_from"`
	NextUS     int64     `json:"next_us"`
	Events     []event   `json:"events"`
	Requests   []request `json:"requests"`

	steps []step // what Requests point to
	state []byte // of the load that has one, for writeWithState; a tick has one load of that kind at most
}

type request struct {
	Do    string  `json:"do"`
	Frame int     `json:"frame"`
	State *string `json:"state,omitempty"` // empty if set: see advanced.state
	*step         // nil unless it is a step
}

type step struct {
	Inputs    [][]byte `json:"inputs"` // nil becomes null, and empty ""
	Replay    bool     `json:"replay"`
	Predicted []int    `json:"predicted"`
	Changes   []change `json:"changes"`
}

type change struct {
	Type string `json:"type"`
	Seat int    `json:"seat"`
	Peer int    `json:"peer"`
}

// fill reuses a's memory, and shares the requests' inputs.
func (a *advanced) fill(tick p2p.Tick, requests []p2p.Request, code func() string) {
	*a = advanced{
		Status:     tick.Status.String(),
		InputFrame: optional(tick.InputFrame),
		Frame:      tick.Frame,
		Confirmed:  tick.Confirmed,
		KeepFrom:   tick.KeepFrom,
		NextUS:     tick.Next.Round(time.Microsecond).Microseconds(),
		Events:     list(a.Events[:0]),
		Requests:   list(a.Requests[:0]),
		steps:      slices.Grow(a.steps[:0], len(requests))[:len(requests)],
	}
	for _, e := range tick.Events {
		a.Events = append(a.Events, newEvent(e, code))
	}
	for i, r := range requests {
		out := request{Do: r.Do.String(), Frame: r.Frame}
		if r.Do == p2p.DoStep {
			a.steps[i].fill(r.Step)
			out.step = &a.steps[i]
		}
		if r.State != nil {
			out.State, a.state = new(""), r.State
		}
		a.Requests = append(a.Requests, out)
	}
}

func (s *step) fill(from p2p.Step) {
	*s = step{Inputs: from.Inputs, Replay: from.Replay, Predicted: list(s.Predicted[:0]), Changes: list(s.Changes[:0])}
	for _, c := range from.Changes {
		s.Changes = append(s.Changes, change{Type: string(c.Kind), Seat: c.Seat, Peer: c.Peer})
	}
	for seat := range from.Inputs {
		if from.Predicted.Has(seat) {
			s.Predicted = append(s.Predicted, seat)
		}
	}
}

type statistics struct {
	Host           int               `json:"host"`
	Topology       p2p.Topology      `json:"topology"`
	InputDelay     int               `json:"input_delay"`
	Code           string            `json:"code"`
	Rollbacks      int               `json:"rollbacks"`
	ReplayedFrames int               `json:"replayed_frames"`
	Stalls         int               `json:"stalls"`
	Dropped        map[string]uint64 `json:"dropped"`
	Peers          []peerStatistics  `json:"peers"`
}

type peerStatistics struct {
	Peer            int      `json:"peer"`
	Seats           []int    `json:"seats"`
	Present         bool     `json:"present"`
	Path            p2p.Path `json:"path"`
	Reason          string   `json:"reason"`
	RTTMS           float64  `json:"rtt_ms"`
	JitterMS        float64  `json:"jitter_ms"`
	Loss            float64  `json:"loss"`
	LeadFrames      float64  `json:"lead_frames"`
	BytesSent       uint64   `json:"bytes_sent"`
	BytesReceived   uint64   `json:"bytes_received"`
	PacketsSent     uint64   `json:"packets_sent"`
	PacketsReceived uint64   `json:"packets_received"`
}

func (s *server) stats(c call) (any, error) {
	st, err := s.seatedFor(c, &struct{}{})
	if err != nil {
		return nil, err
	}
	from := st.room.Stats()
	result := &statistics{
		Host: from.Host, Topology: from.Topology, InputDelay: from.InputDelay, Code: st.room.Code(),
		Rollbacks: from.Rollbacks, ReplayedFrames: from.ReplayedFrames, Stalls: from.Stalls,
		Dropped: map[string]uint64{"malformed": from.Dropped.Malformed, "forged": from.Dropped.Forged, "replayed": from.Dropped.Replayed},
		Peers:   make([]peerStatistics, len(from.Peers)),
	}
	for i, p := range from.Peers {
		result.Peers[i] = peerStatistics{
			Peer: p.Peer, Seats: list(p.Seats), Present: p.Present, Path: p.Path, Reason: p.Reason,
			RTTMS: milliseconds(p.RTT), JitterMS: milliseconds(p.Jitter), Loss: p.Loss, LeadFrames: p.Lead,
			BytesSent: p.BytesSent, BytesReceived: p.BytesReceived, PacketsSent: p.PacketsSent, PacketsReceived: p.PacketsReceived,
		}
	}
	return result, nil
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// list keeps an empty slice from being written as null.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// optional is nil for -1, by which p2p says that a number does not apply.
func optional(n int) *int {
	if n < 0 {
		return nil
	}
	return new(n)
}
