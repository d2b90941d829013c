package p2p

import (
	"slices"
	"time"
)

// Stats is a snapshot of a room. Counters run from its opening, but for those of rollback.
type Stats struct {
	// Host is the host's peer number.
	Host int
	// Topology is Mesh or Served: what is in force now.
	Topology Topology
	// Spectators is how many are watching.
	Spectators int
	// InputDelay is this peer's, in frames.
	InputDelay int
	// Rollbacks counts wrong guesses that were corrected, ReplayedFrames the steps
	// that were run again, and Stalls the ticks lost waiting for inputs, in the present match.
	Rollbacks, ReplayedFrames, Stalls int
	// Dropped counts the packets that were refused: malformed, forged or replayed.
	Dropped Dropped
	// Rate is the estimate of what this peer may send of entities and states, in bytes a second to all
	// members. It is 0 while it sends none, and at most a few times what it sends.
	Rate int
	// Queue is how long packets wait on the way to every member, and so most likely on this peer's own line.
	Queue time.Duration
	// Peers describes every other member but the spectators.
	Peers []PeerStats
}

// Dropped counts the packets that were refused.
type Dropped struct {
	Malformed uint64 // it could not be read
	Forged    uint64 // its seal was wrong
	Replayed  uint64 // it had come before
}

// PeerStats describes another member, and our link to it.
type PeerStats struct {
	// Peer is its peer number, and Seats are those that it holds.
	Peer  int
	Seats []int
	// Present is false while it is absent or catching up.
	Present bool
	// Path is the way that our packets take to it: NoPath, Direct, ViaHost, Relay or RelayTCP.
	Path Path
	// Reason says why Path is a relay, and is empty if it is not. It is "punching"
	// while the search goes on, and then "relay_only", "udp_blocked",
	// "symmetric_nats", "probing_off", "no_answer", "direct_failed" or
	// "relay_faster". docs/connecting.md explains them. Later releases add more.
	Reason string
	// RTT is the mean round trip, and Jitter how much that varies.
	RTT, Jitter time.Duration
	// Rate and Queue are as in Stats, for this link alone.
	Rate  int
	Queue time.Duration
	// Loss is the share of its recent packets that did not arrive.
	Loss float64
	// Lead is how many frames we run ahead of it.
	Lead float64
	// BytesSent and BytesReceived include the IP and UDP headers of the PacketsSent and PacketsReceived.
	BytesSent, BytesReceived, PacketsSent, PacketsReceived uint64
}

// Stats takes a snapshot. It works after Close too.
func (r *Room) Stats() Stats {
	r.driver.Lock()
	s := r.match.Stats(r.driver.Now())
	r.driver.Unlock()

	stats := Stats{
		Host: s.Host, Topology: s.Topology, InputDelay: s.InputDelay, Spectators: s.Spectators,
		Rollbacks: s.Rollbacks, ReplayedFrames: s.ReplayedFrames, Stalls: s.Stalls, Rate: s.Uplink.Rate, Queue: s.Uplink.Queue,
		Dropped: Dropped{Malformed: s.Dropped.Malformed, Forged: s.Dropped.Forged, Replayed: s.Dropped.Replayed},
	}
	for _, p := range s.Peers {
		stats.Peers = append(stats.Peers, PeerStats{
			Peer: p.Peer, Seats: slices.Collect(p.Seats.All()), Path: Path(p.Route.String()), Reason: p.Reason.String(),
			Present: p.Present, RTT: p.RTT, Jitter: p.Jitter, Loss: p.Loss, Lead: p.Lead, Rate: p.Rate, Queue: p.Queue,
			BytesSent: p.BytesSent, BytesReceived: p.BytesReceived,
			PacketsSent: p.PacketsSent, PacketsReceived: p.PacketsReceived,
		})
	}
	return stats
}
