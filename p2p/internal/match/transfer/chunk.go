package transfer

import (
	"encoding/binary"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// A state travels as a run of chunks, each of which adds at most chunkSize bytes to it:
//
//	[1 literal][a zstd frame, with its checksum]
//	[1 reference][2 the number of a block of the receiver's base]
const (
	literal byte = iota
	reference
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

// packer turns a state into chunks.
type packer struct {
	state  []byte
	known  *known
	packed int // bytes of the state that are in chunks
	cut    int // and that have been looked up. The receiver lacks those in between.
}

// next looks at one more block, and returns the chunks that this completes: at most two.
func (p *packer) next() (chunks [][]byte) {
	flush := func() {
		if p.packed < p.cut {
			chunks = append(chunks, encoder().EncodeAll(p.state[p.packed:p.cut], []byte{literal}))
			p.packed = p.cut
		}
	}
	size, number, has := p.known.next(p.state[p.cut:])
	if has || p.cut+size-p.packed > chunkSize {
		flush()
	}
	p.cut += size
	if has {
		chunks = append(chunks, binary.BigEndian.AppendUint16([]byte{reference}, uint16(number)))
		p.packed = p.cut
	} else if p.cut == len(p.state) || p.cut-p.packed == chunkSize {
		flush()
	}
	return chunks
}

// unpack returns the bytes of a chunk, which must fit the capacity of space.
func unpack(chunk []byte, blocks [][]byte, space []byte) (plain []byte, err error) {
	var h zstd.Header
	switch {
	case len(chunk) == 3 && chunk[0] == reference:
		if number := int(binary.BigEndian.Uint16(chunk[1:])); number < len(blocks) {
			plain = blocks[number]
		}
	case len(chunk) > 0 && chunk[0] == literal && h.Decode(chunk[1:]) == nil && h.FrameContentSize <= chunkSize && h.WindowSize <= 2*chunkSize:
		plain, err = decoder().DecodeAll(chunk[1:], space)
	}
	if err != nil || len(plain) == 0 || len(plain) > cap(space) {
		return nil, ErrBadChunk
	}
	return plain, nil
}
