// Package transfer moves a game's saved state from one member to another.
//
// The member that needs one posts a Want. The donor posts a Header, and sends chunks in datagrams under the link's
// congestion window: on the stream, QUIC would fill a thin link's queue, and take a lossy link for a full one. A chunk
// is compressed and checksummed by itself, so that no single call holds up anyone's inputs.
// A receiver that holds an earlier state is sent only what differs.
// Package repair decides when a state is needed, and whom to ask.
package transfer

import (
	"fmt"
	"time"
)

const (
	// MaxState is the size of the largest state that can be sent.
	MaxState  = 64 << 20
	chunkSize = 128 << 10
	// maxBacklog, in compressed bytes that await their acknowledgement, is twice the largest congestion window.
	maxBacklog = 2 << 20
	// batchSize is about the most of a state that one call digests, packs or unpacks.
	batchSize = 4 * chunkSize
	// reportEvery is the least time between two reports of progress.
	reportEvery = 50 * time.Millisecond
	// Patience is how long a transfer may make no progress. That is a chunk, or leastProgress bytes of one.
	Patience, leastProgress = 15 * time.Second, 8 << 10
)

// TooLarge words the failure of a state above MaxState.
func TooLarge(size int) string {
	return fmt.Sprintf("the game's state has %d bytes, and at most %d MiB can be sent", size, MaxState>>20)
}
