package transfer

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/cespare/xxhash/v2"
	"github.com/restic/chunker"

	"github.com/tandem/tandem/p2p/internal/match/control"
)

// A receiver that holds an earlier state, its base, cuts that into blocks and sends their digests. The donor cuts
// its state in the same way, and names each block that the receiver has in place of sending it. The cuts follow
// the content, so blocks still match after bytes have been put in or taken out before them.

const (
	// A base has at most maxBlocks, which are on average three times their least size.
	maxBlocks, leastBlock, mostLeastBlock = 2048, 256, MaxState / maxBlocks
	// leastBase is the size from which a difference can save a packet or two.
	leastBase  = 4 << 10
	digestSize = 8
	// polynomial is that of the rolling fingerprint. Any irreducible one of degree 53 would do.
	polynomial chunker.Pol = 0x2D5A046097B01D
)

// cutter finds where blocks end.
type cutter struct{ *chunker.BaseChunker }

func newCutter(least int) cutter {
	return cutter{chunker.NewBase(polynomial, chunker.WithBaseBoundaries(uint(least), chunkSize), chunker.WithBaseAverageBits(bits.Len(uint(least))))}
}

// next returns the first block of what remains of a state.
func (c cutter) next(rest []byte) []byte {
	if n := c.NextSplitPoint(rest); n > 0 {
		return rest[:n]
	}
	return rest
}

// base is the receiver's earlier state.
type base struct {
	control.Base
	cutter cutter
	rest   []byte // that has yet to be cut
	blocks [][]byte
}

func newBase(state []byte) *base {
	if len(state) < leastBase || len(state) > MaxState {
		return &base{}
	}
	least := max((len(state)+maxBlocks-1)/maxBlocks, leastBlock)
	return &base{Base: control.Base{Least: least}, cutter: newCutter(least), rest: state}
}

// cut digests the next batch of blocks.
func (b *base) cut() {
	for stop := max(len(b.rest)-batchSize, 0); len(b.rest) > stop; {
		block := b.cutter.next(b.rest)
		b.rest = b.rest[len(block):]
		if n := len(b.blocks); n == 0 || !bytes.Equal(block, b.blocks[n-1]) { // as in a run of zeros
			b.blocks = append(b.blocks, block)
			b.Digests = binary.BigEndian.AppendUint64(b.Digests, xxhash.Sum64(block))
		}
	}
}

// known is the donor's index of a receiver's base.
type known struct {
	cutter cutter
	blocks map[uint64]int // their numbers, by their digests
}

// newKnown returns nil if there is no base, or none that a receiver could have.
func newKnown(b control.Base) *known {
	count := len(b.Digests) / digestSize
	if count == 0 || count > maxBlocks || b.Least < leastBlock || b.Least > mostLeastBlock {
		return nil
	}
	k := &known{cutter: newCutter(b.Least), blocks: make(map[uint64]int, count)}
	for i := range count {
		k.blocks[binary.BigEndian.Uint64(b.Digests[i*digestSize:])] = i
	}
	return k
}

// next returns the size of the first block of what remains of a state, and its number if the receiver has it.
func (k *known) next(rest []byte) (size, number int, has bool) {
	if k == nil {
		return min(len(rest), chunkSize), 0, false
	}
	block := k.cutter.next(rest)
	number, has = k.blocks[xxhash.Sum64(block)]
	return len(block), number, has
}
