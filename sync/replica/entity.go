package replica

import (
	"errors"
	"fmt"
	"iter"

	"github.com/tandem/tandem/internal/custody"
	"github.com/tandem/tandem/sync/replica/internal/codec"
)

const (
	// MaxGroup is the most entities in one group or hierarchy.
	MaxGroup = 1024
	// MaxGroupBytes is the most that their values take together, at four for each number.
	MaxGroupBytes = 1 << 20
)

var (
	// ErrNoEntity means that this peer knows no such entity: it has gone, or is hidden.
	ErrNoEntity = errors.New("no such entity")
	// ErrNotOwner means that only an entity's owner, or for a singleton the host, may do that.
	ErrNotOwner = errors.New("this peer is not the owner")
)

type entity struct {
	id         Entity
	index      int // in World.all
	slot       int // our short name for it, or none unless we write it
	group      *group
	parent     Entity
	controller int // -1 for none
	singleton  bool
	shape      *shape
	value      codec.Value

	// These are for those that we write.
	past    history    // by the tick of each change
	layout  uint32     // changes when receivers need a new definition
	touched codec.Flow // since the last flush
	listed  bool       // in World.touched
	emitter bool       // in World.emitters
	changed [2]int     // the tick of the last change that others, and that its controller, see
	coded   coded
	played  int    // World.played, when the game last simulated it
	born    uint32 // World.flushes, when it became ours
	charge  int    // bytes of our share of the receivers' memory

	// These are for copies.
	from     *stream // nil while the owner sends us nothing
	tick     int
	unsure   components // the owner may hold another controller's values of these
	written  components
	appeared bool    // it has been drawn
	shown    history // after the hooks, for drawing

	*change       // nil until it first changes hands, or is about to
	life    *life // nil unless a Step has spawned or despawned it
}

const none = -1

func (e *entity) ours() bool { return e.slot != none }

// group is the entities that travel together, and have one owner. Most have one member.
type group struct {
	Settings
	every   int // ticks
	members []*entity
	visited uint64
	stirred int // the tick of the last change to ours

	name Entity
	custody.Title
	claim   *claim // for a copy that we hope to own, and for our draft of it
	link    *link  // to the owner of a copy, if we have one
	cadence int    // the ticks between that owner's sends
	glide   glide
	guess   bool // it holds predictions
	over    bool // it holds a remnant
	checked int  // the tick up to which our predictions of a copy have been
	asOf    int  // the tick of its values, while nobody steps it
	// spurned is the latest token that we have turned down for lack of a word on it.
	spurned custody.Epoch
}

func (g *group) draft() bool { return g.claim != nil && g.claim.draft == g }

// SetController names the one peer that gets an entity's private fields, and sets those that
// flow to the owner. -1, as at first, is none.
func (w *World) SetController(id Entity, peer int) error {
	w = w.home(id)
	e, err := w.owned(id)
	if err == nil && (peer < -1 || peer >= maxCounter) {
		err = fmt.Errorf("%w peer %d", ErrInvalid, peer)
	}
	if err == nil && e.controller != peer {
		e.controller = peer
		w.redefine(e)
	}
	return err
}

// Info describes an entity.
type Info struct {
	Owner      int
	Controller int // -1 for none
	Parent     Entity
	// Tick is the World.Tick at which an owner wrote the values that we have.
	Tick int
	// Ended says that its owner has despawned it. It is kept until Draw has shown it to its end.
	Ended bool
}

// Info describes an entity, if we know it.
func (w *World) Info(id Entity) (Info, bool) {
	w = w.home(id)
	e := w.find(id)
	if e.current() == nil {
		return Info{}, false
	}
	info := Info{Owner: e.group.Owner.Peer, Controller: e.controller, Parent: e.parent, Tick: e.tick, Ended: e.group.over}
	if e.ours() {
		info.Tick = w.tick
	}
	return info, true
}

// Due returns how many ticks the game should simulate an entity now, and counts them as done.
// That is none for another peer's, or a frozen one. For one that we have just taken, it
// includes those that its values spent on the way here. It is never more than a second's worth.
func (w *World) Due(id Entity) int {
	w = w.home(id)
	e := w.byID[id].current()
	if e == nil || !e.ours() {
		return 0
	}
	due := min(w.played-e.played, w.rate)
	if e.played = w.played; e.group.Frozen {
		return 0
	}
	return due
}

// Entities yields all that we know, in no particular order. The loop may despawn the one that
// it is at.
func (w *World) Entities() iter.Seq[Entity] {
	return func(yield func(Entity) bool) {
		for i := len(w.all) - 1; i >= 0; i = min(i, len(w.all)) - 1 {
			if e := w.all[i]; !e.singleton && e.current() != nil && !yield(e.id) {
				return
			}
		}
		for _, r := range w.lingering.list {
			if !yield(r.id) {
				return
			}
		}
		for slot := 0; w.live != nil && slot < len(w.live.own); slot++ {
			if e := w.live.own[slot]; e.current() != nil && !yield(e.id) {
				return
			}
		}
	}
}

func (w *World) known(id Entity) (*entity, error) {
	if e := w.find(id); e.current() != nil {
		return e, nil
	}
	return nil, fmt.Errorf("%w: %d", ErrNoEntity, uint64(id))
}

func (w *World) owned(id Entity) (*entity, error) {
	e, err := w.known(id)
	if err == nil && !e.ours() {
		return nil, fmt.Errorf("%w of %d: peer %d is", ErrNotOwner, uint64(id), e.group.Owner.Peer)
	}
	return e, err
}

func (w *World) list(e *entity) {
	e.index, w.all, w.byID[e.id] = len(w.all), append(w.all, e), e
}

func (w *World) unlist(e *entity) {
	last := len(w.all) - 1
	w.all[e.index] = w.all[last]
	w.all[e.index].index = e.index
	w.all[last], w.all = nil, w.all[:last]
	delete(w.byID, e.id)
}

// touch notes that values of one of our entities have changed.
func (w *World) touch(e *entity, flows codec.Flow) {
	if e.touched |= flows; !e.listed {
		e.listed, w.touched = true, append(w.touched, e)
	}
}

// redefine notes a change that receivers must be told of reliably.
func (w *World) redefine(e *entity) {
	w.layouts = w.layouts%(viewFinished-1) + 1
	e.layout, e.past.count = w.layouts, 0
	w.charge(e, e.footprint())
	w.touch(e, 0)
	w.reviewAll(e)
}

func (w *World) reviewAll(e *entity) {
	for _, l := range w.links {
		l.review(e.slot)
	}
}
