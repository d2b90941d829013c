package conduit

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/zstd"
)

const (
	// compressFrom is the size below which zstd's framing eats most of the gain.
	compressFrom = 512
	window       = 256 << 10
)

// All links share these, which are safe for concurrent use. The constructors fail
// only on bad options.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(window),
			zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false))
		return e
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1),
			zstd.WithDecoderMaxMemory(MaxMessage), zstd.WithDecodeAllCapLimit(true))
		return d
	})
)

// deflate returns a copy of message, which is compressed if and only if it is shorter.
func deflate(message []byte) []byte {
	if len(message) >= compressFrom {
		if packed := compressor().EncodeAll(message, nil); len(packed) < len(message) {
			message = packed
		}
	}
	return bytes.Clone(message)
}

// inflate decompresses a message to at most size bytes, which is the memory that has been counted for it.
func inflate(stored []byte, size int) ([]byte, error) {
	message, err := decompressor().DecodeAll(stored, make([]byte, 0, size))
	if err != nil || len(message) != size {
		return nil, errInflate
	}
	return message, nil
}
