package match

import (
	"fmt"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
)

// A member that needs a state tells a donor, usually the host, that it wants one. The donor
// offers one, and sends it in chunks. Each is compressed and checksummed by itself, so that
// no single call holds up anyone's inputs.
const (
	// MaxState is the size of the largest state that can be sent.
	MaxState  = 64 << 20
	chunkSize = 128 << 10
	// inFlight, in bytes before compression, fills 10 MB/s at a round trip of 50 ms.
	inFlight = 4 * chunkSize
	// transferPatience is how long a transfer may make no progress: one chunk at 10 kB/s.
	transferPatience = 15 * time.Second
)

type want struct {
	Transfer uint32
	// Mend asks for the state of Frame, for a member that has the inputs. The donor waits for a frame
	// that it has yet to confirm, and gives its newest in place of one that it no longer keeps.
	Mend  bool `json:",omitzero"`
	Frame int
}

type stateOffer struct {
	Transfer    uint32
	Frame, Size int
	Version     int `json:",omitzero"` // of the donor's roster
}

type got struct {
	Transfer uint32
	Bytes    int
}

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

// oversized reports whether a chunk's header alone shows that no donor has made it.
func oversized(chunk []byte) bool {
	var h zstd.Header
	return h.Decode(chunk) != nil || h.FrameContentSize > chunkSize || h.WindowSize > 2*chunkSize
}

func tooLarge(size int) string {
	return fmt.Sprintf("the game's state has %d bytes, and at most %d MiB can be sent", size, MaxState>>20)
}

func (m *Match) watchTransfers() {
	if m.session != nil {
		m.inbound.evidence.expire(m.now)
		m.watchInbound()
		m.watchOutbound()
	}
}
