package tunnel

import (
	"bytes"
	"crypto/rand"
	"slices"
	"testing"
	"time"
)

func noise(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.Read(b) // it never fails
	return b
}

func piecesOf(l label, datagram []byte) (pieces [][]byte) {
	for piece := range split(l, datagram) {
		pieces = append(pieces, slices.Clone(piece))
	}
	return pieces
}

func (a *assembler) addAll(now time.Time, pieces ...[]byte) (datagrams [][]byte) {
	for _, piece := range pieces {
		if _, datagram, whole := a.add(now, piece); whole {
			datagrams = append(datagrams, datagram)
		}
	}
	return datagrams
}

func TestPiecesComeTogetherInAnyOrder(t *testing.T) {
	for _, size := range []int{0, 1, pieceSize, pieceSize + 1, 2 * pieceSize, maxSize} {
		first, second := noise(size), noise(size)
		forwards, backwards := piecesOf(label{1, 1}, first), piecesOf(label{1, 2}, second)
		slices.Reverse(backwards)
		var a assembler
		var got [][]byte
		for i := range forwards {
			got = append(got, a.addAll(time.Time{}, forwards[i], backwards[i])...)
		}
		if !slices.EqualFunc(got, [][]byte{first, second}, bytes.Equal) || a.awaited != 0 {
			t.Errorf("%d bytes: %d datagrams came, or not as sent, and %d pieces are awaited", size, len(got), a.awaited)
		}
	}
}

func TestBadPiecesMakeNoDatagram(t *testing.T) {
	two, three := piecesOf(label{}, noise(2*pieceSize)), piecesOf(label{}, noise(3*pieceSize))
	for name, pieces := range map[string][][]byte{
		"no header":        {two[0][:headerSize-1]},
		"no pieces":        {make([]byte, headerSize)},
		"index too high":   {{8: 1, 9: 1}},
		"short middle":     {two[0][:100], two[1]},
		"repeated":         {two[0], two[0]},
		"counts differ":    {two[0], three[2], three[1]},
		"too large":        piecesOf(label{}, noise(maxSize+1)),
		"very much larger": piecesOf(label{}, noise(255*pieceSize)),
	} {
		if got := new(assembler).addAll(time.Time{}, pieces...); got != nil {
			t.Errorf("%s: a datagram of %d bytes came", name, len(got[0]))
		}
	}
}

func TestUnfinishedDatagramsAreBoundedAndExpire(t *testing.T) {
	var a assembler
	var now time.Time
	var pieces [][]byte
	for serial := range uint32(20) {
		pieces = piecesOf(label{1, serial}, noise(maxSize))
		if a.addAll(now, pieces[1:]...); len(a.partials) > 8 {
			t.Fatalf("%d of the largest are kept", len(a.partials))
		}
	}
	if len(a.addAll(now, pieces[0])) != 1 {
		t.Error("the newest was not kept")
	}
	if a.addAll(now, pieces[1:]...); a.addAll(now.Add(piecePatience), pieces[0]) != nil {
		t.Error("a stale datagram was completed")
	}
}
