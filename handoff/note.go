package handoff

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/internal/tokenwire"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica"
)

// maxControllers is more than a room has members.
const maxControllers = 256

type kind uint8

// The kinds of note, and the fields that each uses.
const (
	kindGive     kind = iota // owner to taker: ownership; flag if the owner is leaving
	kindRequest              // taker to owner: ownership's epoch and, as owner, the taker; number is the push; flag if invited
	kindRefusal              // number is why
	kindGrant                // ownership; a snapshot, and its tick
	kindStale                // to the host: we have a copy, and no owner for it
	kindQuestion             // host to all: the ownership and, as tick, the age of its own values
	kindAnswer               // number is the view; ownership, tick, and a snapshot if the host may need it
	kindVerdict              // host to those who asked: ownership; number is the finding, and tick the view
	kindAward                // host to the new owner: number is the view; as a grant, and controllers
	kindMissed               // to the owner: we have turned its stream down, and know this token
	kindDoubt                // to the owner: we have a copy, and no stream
	kindHidden               // in answer, if none will come: ownership
	kinds
)

// note is what one broker says to another, of one group. On the wire it is the length in a byte of:
//
//	kind 4 bits, flag 1 bit, number Uint(2), token
//	1 bit if there follow: the terms in 64 bits, the role in 2, ended, frozen, and the tick in 31
//	the group's name
//	in a question or an answer, the number of the recovery, Uint(8)
//	in an answer, the highest space that its sender has seen in any view, Uint(2)
//
// and then snapshots, each after two uvarints: 0, or its controller + 1; and its length.
type note struct {
	kind         kind
	flag         bool
	number, tick int
	recovery     int
	newest       uint32
	group        replica.Entity
	ownership    authority.Ownership
	snapshot     []byte
	controllers  map[int][]byte
}

func (b *Broker) post(to int, n note) bool { return b.custody.Post(to, n.encode()) }

func (n *note) encode() []byte {
	var w wire.BitWriter
	w.Bits(uint32(n.kind), 4)
	w.Bool(n.flag)
	w.Uint(n.number, 2)
	tokenwire.WriteToken(&w, n.ownership.Token, authority.Token{})
	if t := &n.ownership; w.Bool(t.Terms != 0) {
		w.Bits(uint32(t.Terms), 32)
		w.Bits(uint32(t.Terms>>32), 32)
		w.Bits(uint32(t.Role), 2)
		w.Bool(t.Ended)
		w.Bool(t.Frozen)
		w.Bits(uint32(n.tick), 31)
	}
	tokenwire.WriteName(&w, n.group)
	if n.kind == kindQuestion || n.kind == kindAnswer {
		w.Uint(n.recovery, 8)
	}
	if n.kind == kindAnswer {
		w.Uint(int(n.newest), 2)
	}
	head := w.Finish()
	b := append([]byte{byte(len(head))}, head...)
	add := func(number int, snapshot []byte) {
		b = append(binary.AppendUvarint(binary.AppendUvarint(b, uint64(number)), uint64(len(snapshot))), snapshot...)
	}
	if len(n.snapshot) > 0 {
		add(0, n.snapshot)
	}
	for _, peer := range slices.Sorted(maps.Keys(n.controllers)) {
		add(peer+1, n.controllers[peer])
	}
	return b
}

func decode(b []byte) (n note, ok bool) {
	if len(b) == 0 || int(b[0]) >= len(b) {
		return n, false
	}
	r, b := wire.ReadBits(b[1:][:b[0]]), b[1+int(b[0]):]
	n.kind = kind(r.Bits(4))
	n.flag = r.Bool()
	n.number = r.Uint(2)
	n.ownership.Token = tokenwire.ReadToken(&r, authority.Token{})
	if t := &n.ownership; r.Bool() {
		t.Terms = authority.PackedTerms(r.Bits(32)) | authority.PackedTerms(r.Bits(32))<<32
		t.Role = authority.Role(r.Bits(2))
		t.Ended = r.Bool()
		t.Frozen = r.Bool()
		n.tick = int(r.Bits(31))
	}
	n.group = tokenwire.ReadName[replica.Entity](&r)
	if n.kind == kindQuestion || n.kind == kindAnswer {
		n.recovery = r.Uint(8)
	}
	if n.kind == kindAnswer {
		n.newest = uint32(r.Uint(2))
	}
	for len(b) > 0 {
		number, i := binary.Uvarint(b)
		size, j := binary.Uvarint(b[max(i, 0):])
		if i <= 0 || j <= 0 || size > uint64(len(b)-i-j) || number > 1<<30 || len(n.controllers) == maxControllers {
			return n, false
		}
		snapshot := b[i+j:][:size]
		b = b[i+j+int(size):]
		if number == 0 {
			n.snapshot = snapshot
		} else if n.controllers == nil {
			n.controllers = map[int][]byte{int(number - 1): snapshot}
		} else {
			n.controllers[int(number-1)] = snapshot
		}
	}
	return n, !r.Failed() && r.Done() && n.kind < kinds && n.group != 0
}
