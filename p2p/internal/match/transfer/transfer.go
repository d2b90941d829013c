// Package transfer moves a game's saved state from one member to another, on their stream.
//
// The member that needs one posts a Want. The donor answers with a Header and then chunks, each of which is
// acknowledged. A chunk is compressed and checksummed by itself, so that no single call holds up anyone's inputs.
// Package repair decides when a state is needed, and whom to ask.
package transfer

import (
	"fmt"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
)

const (
	// MaxState is the size of the largest state that can be sent.
	MaxState  = 64 << 20
	chunkSize = 128 << 10
	// inFlight, in bytes before compression, fills 10 MB/s at a round trip of 50 ms.
	inFlight = 4 * chunkSize
	// Patience is how long a transfer may make no progress: one chunk at 10 kB/s.
	Patience = 15 * time.Second
)

// The codecs are large, and safe to share.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(chunkSize), zstd.WithEncoderCRC(true), zstd.WithEncoderConcurrency(1))
		return e // the options are valid
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(2*chunkSize), zstd.WithDecoderConcurrency(1))
		return d
	})
)

// TooLarge words the failure of a state above MaxState.
func TooLarge(size int) string {
	return fmt.Sprintf("the game's state has %d bytes, and at most %d MiB can be sent", size, MaxState>>20)
}
