package rpc

import (
	"time"

	"github.com/tandem/tandem/p2p"
)

type statsResult struct {
	Peer           int               `json:"peer"`
	Seats          []int             `json:"seats"`
	Host           int               `json:"host"`
	Topology       p2p.Topology      `json:"topology"`
	Spectators     int               `json:"spectators"`
	InputDelay     int               `json:"input_delay"`
	Code           string            `json:"code"`
	Rollbacks      int               `json:"rollbacks"`
	ReplayedFrames int               `json:"replayed_frames"`
	Stalls         int               `json:"stalls"`
	Rate           int               `json:"rate"`
	QueueMS        float64           `json:"queue_ms"`
	Dropped        map[string]uint64 `json:"dropped"`
	Peers          []peerStats       `json:"peers"`
	World          worldStats        `json:"world"`
}

type worldStats struct {
	Bytes        uint64 `json:"bytes"`
	Packets      uint64 `json:"packets"`
	Records      uint64 `json:"records"`
	Malformed    uint64 `json:"malformed"`
	Unauthorised uint64 `json:"unauthorised"`
	Corrections  uint64 `json:"corrections"`
	Snaps        uint64 `json:"snaps"`
	Replayed     uint64 `json:"replayed"`
	LateInputs   uint64 `json:"late_inputs"`
}

type peerStats struct {
	Peer            int      `json:"peer"`
	Seats           []int    `json:"seats"`
	Present         bool     `json:"present"`
	Path            p2p.Path `json:"path"`
	Reason          string   `json:"reason"`
	RTTMS           float64  `json:"rtt_ms"`
	JitterMS        float64  `json:"jitter_ms"`
	Rate            int      `json:"rate"`
	QueueMS         float64  `json:"queue_ms"`
	Loss            float64  `json:"loss"`
	LeadFrames      float64  `json:"lead_frames"`
	BytesSent       uint64   `json:"bytes_sent"`
	BytesReceived   uint64   `json:"bytes_received"`
	PacketsSent     uint64   `json:"packets_sent"`
	PacketsReceived uint64   `json:"packets_received"`
}

func (st *stay) stats(*struct{}) (any, error) {
	from, w := st.room.Stats(), st.openWorld().Stats()
	result := &statsResult{
		Peer: st.room.Peer(), Seats: list(st.room.Seats()),
		Host: from.Host, Topology: from.Topology, Spectators: from.Spectators, InputDelay: from.InputDelay, Code: st.room.Code(),
		Rollbacks: from.Rollbacks, ReplayedFrames: from.ReplayedFrames, Stalls: from.Stalls, Rate: from.Rate, QueueMS: milliseconds(from.Queue),
		Dropped: map[string]uint64{"malformed": from.Dropped.Malformed, "forged": from.Dropped.Forged, "replayed": from.Dropped.Replayed},
		Peers:   make([]peerStats, len(from.Peers)),
		World:   worldStats{w.Bytes, w.Packets, w.Records, w.Malformed, w.Unauthorised, w.Corrections, w.Snaps, w.Replayed, w.LateInputs},
	}
	for i, p := range from.Peers {
		result.Peers[i] = peerStats{
			Peer: p.Peer, Seats: list(p.Seats), Present: p.Present, Path: p.Path, Reason: p.Reason,
			RTTMS: milliseconds(p.RTT), JitterMS: milliseconds(p.Jitter), Loss: p.Loss, LeadFrames: p.Lead, Rate: p.Rate, QueueMS: milliseconds(p.Queue),
			BytesSent: p.BytesSent, BytesReceived: p.BytesReceived, PacketsSent: p.PacketsSent, PacketsReceived: p.PacketsReceived,
		}
	}
	return result, nil
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
