package replica

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/tandem/tandem/internal/wire"
)

const (
	// An entity comes into range at Range, and leaves it at so many times that, so that it does not flap at the edge.
	leaveAt = 1.15
	// A sender is told of our centre once that has moved by retellAt of the smaller radius, at most every retellEvery.
	retellAt, retellEvery = 0.02, 100 * time.Millisecond
	defaultFarEvery       = 100 * time.Millisecond
)

// Interest is the part of the world that a peer wants to be sent. It concerns the groups whose first member has a field
// tagged position, unless the peer controls them. The zero value is everything, at the full rate.
type Interest struct {
	// Center is where the peer looks from. A Vec2 position lies at a Z of 0.
	Center Vec3
	// Range, unless it is 0, is the distance beyond which nothing is sent.
	Range float64
	// Near, unless it is 0, is the distance beyond which values are sent only every FarEvery: by default 100 ms, and
	// at most a second.
	Near     float64
	FarEvery time.Duration
}

func (i Interest) sound() bool {
	for _, x := range [...]float64{i.Center.X, i.Center.Y, i.Center.Z, i.Range, i.Near} {
		if !(math.Abs(x) <= math.MaxFloat32) {
			return false
		}
	}
	return i.Range >= 0 && i.Near >= 0 && i.FarEvery >= 0 && i.FarEvery <= time.Second
}

func (i *Interest) limited() bool { return i.Range > 0 || i.Near > 0 }

func (i *Interest) within(at Vec3, radius float64) bool {
	x, y, z := at.X-i.Center.X, at.Y-i.Center.Y, at.Z-i.Center.Z
	return x*x+y*y+z*z <= radius*radius
}

// SetInterest says what this peer wants to be sent of the others' entities. Call it whenever the camera moves. To this
// peer, an entity that leaves the range is despawned, and one that enters it is spawned. It saves traffic and is no
// secrecy, since the peer chooses: for that, its owner uses SetVisibility.
func (w *World) SetInterest(i Interest) error {
	if !i.sound() {
		return fmt.Errorf("%w interest: give a finite centre, distances of 0 or more, and up to a second between sends", ErrInvalid)
	}
	i.FarEvery = cmp.Or(i.FarEvery, defaultFarEvery)
	w.drawing.interest = i
	w.outlet().drawing.interest = i
	return nil
}

// position returns where an entity is, if it has a field that says so.
func (e *entity) position() (at Vec3, ok bool) {
	if e.shape.placing == nil || e.singleton {
		return at, false
	}
	return e.shape.placing.Position(e.shape.part(e.value, e.shape.placedBy)), true
}

// toldInterest is what a sender knows of our interest.
type toldInterest struct {
	Interest
	at time.Duration
}

// writeInterest tells a peer of ours, if it sends us entities itself or has been told before, and what it knows is out of date.
func (dr *drawing) writeInterest(out *wire.BitWriter, l *link) {
	i, told := &dr.interest, &l.toldInterest
	sends := l.delivery == Direct || l.Number == dr.peers.host || len(l.in.streams) > 0
	if !told.limited() && (!i.limited() || !sends) {
		return
	}
	radius := min(cmp.Or(i.Range, i.Near), cmp.Or(i.Near, i.Range))
	same := i.Range == told.Range && i.Near == told.Near && i.FarEvery == told.FarEvery && told.within(i.Center, radius*retellAt)
	if same || told.limited() && dr.clock.now-told.at < retellEvery {
		return
	}
	*told = toldInterest{*i, dr.clock.now}
	out.Uint(opInterest, 0)
	for _, x := range [...]float64{i.Center.X, i.Center.Y, i.Center.Z, i.Range, i.Near} {
		out.Bits(math.Float32bits(float32(x)), 32)
	}
	out.Uint(int(i.FarEvery.Milliseconds()), 6)
}

func readInterest(in *wire.BitReader) (i Interest) {
	for _, x := range [...]*float64{&i.Center.X, &i.Center.Y, &i.Center.Z, &i.Range, &i.Near} {
		*x = float64(math.Float32frombits(in.Bits(32)))
	}
	i.FarEvery = time.Duration(in.Uint(6)) * time.Millisecond
	if !i.sound() {
		in.Fail()
	}
	return i
}

// pace has a copy drawn further back while its values come less often. That begins a little before they do.
func (dr *drawing) pace(e *entity) {
	g, i, every := e.group, &dr.interest, 0
	if i.Near == 0 && g.farEvery == 0 || g.members[0] != e {
		return
	}
	near := 0.9 * i.Near
	if g.farEvery != 0 {
		near = 0.8 * i.Near
	}
	if at, ok := e.position(); ok && near > 0 && !i.within(at, near) && !g.controlledBy(dr.peers.self.Number) {
		every = dr.clock.wholeTicks(i.FarEvery)
	}
	if every != g.farEvery && e.appeared && g.link != nil {
		dr.relink(g, g.link, g.drawnAt())
	}
	g.farEvery = every
}
