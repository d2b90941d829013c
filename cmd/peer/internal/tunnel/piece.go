package tunnel

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"
	"time"

	"github.com/tandem/tandem/p2p"
)

// A program's datagram crosses the room in pieces, of which all but the last are full:
//
//	[4 flow][4 the datagram's serial number][1 index][1 number of pieces][bytes]
const (
	headerSize = 10
	pieceSize  = p2p.MaxDatagram - headerSize
	// maxSize is all that UDP carries over IPv4.
	maxSize   = 65507
	maxPieces = (maxSize + pieceSize - 1) / pieceSize
)

const (
	// maxAwaited is how many pieces one peer's unfinished datagrams may have between them: eight of
	// the largest, or the small ones that a jittery path mixes up.
	maxAwaited = 8 * maxPieces
	// piecePatience is beyond the jitter of any playable path.
	piecePatience = 2 * time.Second
)

// label is what the pieces of one datagram share.
type label struct{ flow, serial uint32 }

// split yields a datagram's pieces, each valid until the next.
func split(l label, datagram []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var piece [p2p.MaxDatagram]byte
		count := max(1, (len(datagram)+pieceSize-1)/pieceSize)
		binary.BigEndian.PutUint32(piece[:], l.flow)
		binary.BigEndian.PutUint32(piece[4:], l.serial)
		for i := range count {
			piece[8], piece[9] = byte(i), byte(count)
			if n := copy(piece[headerSize:], datagram[i*pieceSize:]); !yield(piece[:headerSize+n]) {
				return
			}
		}
	}
}

// assembler puts one peer's datagrams together again.
type assembler struct {
	partials []*partial // oldest first
	awaited  int
}

type partial struct {
	label
	pieces  [][]byte
	missing int
	began   time.Time
}

// add keeps a piece, and returns the datagram that it completes, if any.
func (a *assembler) add(now time.Time, piece []byte) (flow uint32, datagram []byte, whole bool) {
	if len(piece) < headerSize {
		return 0, nil, false
	}
	l := label{binary.BigEndian.Uint32(piece), binary.BigEndian.Uint32(piece[4:])}
	index, count, body := int(piece[8]), int(piece[9]), piece[headerSize:]
	switch {
	case index >= count || count > maxPieces || index*pieceSize+len(body) > maxSize || index < count-1 && len(body) != pieceSize:
		return 0, nil, false
	case count == 1:
		return l.flow, body, true
	}
	a.expire(now)
	i := slices.IndexFunc(a.partials, func(p *partial) bool { return p.label == l })
	if i < 0 {
		for a.awaited+count > maxAwaited {
			a.drop(0)
		}
		i = len(a.partials)
		a.awaited += count
		a.partials = append(a.partials, &partial{l, make([][]byte, count), count, now})
	}
	p := a.partials[i]
	if len(p.pieces) != count || p.pieces[index] != nil {
		return 0, nil, false
	}
	p.pieces[index] = body
	p.missing--
	if p.missing > 0 {
		return 0, nil, false
	}
	a.drop(i)
	return l.flow, bytes.Join(p.pieces, nil), true
}

func (a *assembler) expire(now time.Time) {
	for len(a.partials) > 0 && now.Sub(a.partials[0].began) >= piecePatience {
		a.drop(0)
	}
}

func (a *assembler) drop(i int) {
	a.awaited -= len(a.partials[i].pieces)
	a.partials = slices.Delete(a.partials, i, i+1)
}
