package replica

import (
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/internal/tokenwire"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// A definition is all that a peer needs of one entity:
//
//	name, parent; its group's name, or 0 if that is the same
//	controller+1 Uint(0), singleton 1 bit
//	1 bit if a Step has spawned it; then the name of the entity that did, and its key in 32 bits
//	1 bit if it has teleported; then the tick in which it last did, 31 bits
//	heading, unless a bit says that it equals the last in the message
//	token, if the heading has terms
//	the number of components Uint(0), each one's index 6 bits, and their values, whole
//
// A heading is the ticks between sends Uint(0), and a bit if there are terms. With terms come their
// 64 bits, 4 flags, and the settings, which whoever adopts the group will need.

// maxListed is the longest list of peers in a group's settings. It is more than a room holds. Lists
// compress to nothing, so a longer one would let a peer cost us many times what its entities do.
const maxListed = 256

type definition struct {
	id, parent, group Entity
	controller        int
	singleton         bool
	origin            origin
	jump              int // the tick of its last teleport, or 0
	heading
	token authority.Token
	shape *shape
	value codec.Value
}

// defaultOwner fills in the owner of an entity that has no token.
func (d *definition) defaultOwner(l *link) {
	if d.terms == 0 {
		d.token.Owner = l.holder()
	}
}

func flowsTo(controller, peer int) codec.Flow {
	if controller == peer {
		return codec.Public | codec.Private
	}
	return codec.Public
}

// heading is what the members of a group have in common.
type heading struct {
	every int
	terms authority.PackedTerms
	marks authority.Marks
	draft bool // it is a claimant's
	Settings
}

func (g *group) heading() heading {
	if g.Terms == 0 {
		return heading{every: g.every}
	}
	return heading{g.every, g.Terms, g.Marks, g.draft(), g.Settings}
}

func (h *heading) equal(o *heading) bool {
	return h.every == o.every && h.terms == o.terms && h.marks == o.marks && h.draft == o.draft && h.Priority == o.Priority &&
		h.ResendAfterLoss == o.ResendAfterLoss && (h.Allow == nil) == (o.Allow == nil) && slices.Equal(h.Allow, o.Allow) && slices.Equal(h.Deny, o.Deny)
}

// definitionCoder writes or reads the definitions of one message. It remembers the last heading and token,
// which the next need not repeat.
type definitionCoder struct {
	heading
	token        authority.Token
	dependencies []dependency
	brief        brief
	source       source
	flags        uint16 // for the message's header
}

func (r *definitionCoder) writeToken(out *wire.BitWriter, t authority.Token) {
	tokenwire.WriteToken(out, t, r.token)
	r.token = t
}

func (r *definitionCoder) readToken(in *wire.BitReader) authority.Token {
	r.token = tokenwire.ReadToken(in, r.token)
	return r.token
}

func (r *definitionCoder) write(out *wire.BitWriter, e *entity, flows codec.Flow) {
	g := e.group
	tokenwire.WriteName(out, e.id)
	tokenwire.WriteName(out, e.parent)
	if g.name == e.id {
		tokenwire.WriteName(out, Entity(0))
	} else {
		tokenwire.WriteName(out, g.name)
	}
	out.Uint(e.controller+1, 0)
	out.Bool(e.singleton)
	if out.Bool(e.life != nil && e.life.by != 0) {
		tokenwire.WriteName(out, e.life.by)
		out.Bits(e.life.key, 32)
	}
	if out.Bool(e.lastJump() != 0) {
		out.Bits(uint32(e.lastJump()), 31)
	}
	if h := g.heading(); !out.Bool(h.equal(&r.heading)) {
		r.heading = h
		h.write(out)
	}
	if g.Terms != 0 {
		r.writeToken(out, g.Token)
		if g.origin == nil { // a host's word needs no other
			r.dependOn(g)
		}
	}
	out.Uint(bits.OnesCount64(uint64(e.shape.components)), 0)
	for i := range e.shape.all() {
		out.Bits(uint32(i), 6)
	}
	e.shape.Encode(out, flows, codec.Sample{Value: e.value}, nil)
}

// read reads a definition, with the fields of the first flows if we control the entity, and else of the second.
func (r *definitionCoder) read(st *store, in *wire.BitReader, controller, others codec.Flow) (d definition) {
	d.id, d.parent, d.group = tokenwire.ReadName[Entity](in), tokenwire.ReadName[Entity](in), tokenwire.ReadName[Entity](in)
	if d.group == 0 {
		d.group = d.id
	}
	d.controller = in.Uint(0) - 1
	d.singleton = in.Bool()
	if in.Bool() {
		d.origin = origin{tokenwire.ReadName[Entity](in), in.Bits(32)}
	}
	if in.Bool() {
		d.jump = int(in.Bits(31))
	}
	if !in.Bool() {
		r.heading = st.readHeading(in)
	}
	d.heading = r.heading
	if d.terms != 0 {
		d.token = r.readToken(in)
	}
	var set components
	for n := in.Uint(0); n > 0 && !in.Failed(); n-- {
		set |= 1 << st.readComponent(in)
	}
	if d.id == 0 || d.controller >= maxCounter || d.singleton && d.terms != 0 || d.draft && d.terms == 0 {
		in.Fail()
	}
	if in.Failed() {
		return d
	}
	if d.controller != st.peers.self.Number {
		controller = others
	}
	d.shape = st.shapeOf(set)
	s := codec.Sample{Value: st.zero(d.shape)}
	d.shape.Decode(in, controller, &s, nil)
	d.value = s.Value
	return d
}

func (st *store) readComponent(in *wire.BitReader) int {
	i := int(in.Bits(6))
	if i >= len(st.schema.layouts) {
		in.Fail()
		return 0
	}
	return i
}

func (h *heading) write(out *wire.BitWriter) {
	out.Uint(h.every, 0)
	if !out.Bool(h.terms != 0) {
		return
	}
	out.Bits(uint32(h.terms), 32)
	out.Bits(uint32(h.terms>>32), 32)
	out.Bool(h.marks.Locked)
	out.Bool(h.marks.Frozen)
	out.Bool(h.draft)
	out.Bool(h.ResendAfterLoss)
	if out.Bool(h.Priority != 1) {
		out.Bits(math.Float32bits(float32(h.Priority)), 32)
	}
	for _, peers := range [...][]int{h.Allow, h.Deny} {
		if out.Bool(peers != nil) {
			out.Uint(len(peers), 1)
			for _, peer := range peers {
				out.Uint(peer, 3)
			}
		}
	}
}

func (st *store) readHeading(in *wire.BitReader) (h heading) {
	h.every = in.Uint(0)
	if h.every > 61*st.clock.rate {
		in.Fail()
	}
	if !in.Bool() {
		return h
	}
	h.terms = authority.PackedTerms(in.Bits(32)) | authority.PackedTerms(in.Bits(32))<<32
	h.marks.Locked = in.Bool()
	h.marks.Frozen = in.Bool()
	h.draft = in.Bool()
	h.ResendAfterLoss = in.Bool()
	h.Priority, h.Every = 1, min(time.Duration(h.every)*st.clock.period, time.Minute)
	if in.Bool() {
		h.Priority = float64(math.Float32frombits(in.Bits(32)))
	}
	for _, peers := range [...]*[]int{&h.Allow, &h.Deny} {
		if in.Bool() {
			*peers = []int{}
			for n := in.Uint(1); n > 0 && len(*peers) <= maxListed && !in.Failed(); n-- {
				*peers = append(*peers, in.Uint(3))
			}
		}
	}
	if h.check() != nil {
		in.Fail()
	}
	return h
}
