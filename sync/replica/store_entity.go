package replica

import (
	"slices"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/sync/replica/internal/codec"
)

type entity struct {
	id         Entity
	index      int // in store.all
	slot       int // our short name for it, or none unless we write it
	group      *group
	parent     Entity
	controller int // -1 for none
	shape      *shape
	value      codec.Value
	*change          // nil until it first changes hands, or is about to
	life       *life // nil unless a Step has spawned or despawned it
	singleton  bool

	// These are for those that we write.
	touched codec.Flow // since the last flush
	listed  bool       // in outbox.touched
	emitter bool       // in outbox.emitters
	layout  uint32     // changes when receivers need a new definition
	past    pastValues // by the tick of each change
	changed [2]int     // the tick of the last change that others, and that its controller, see
	played  int        // ticker.played, when the game last simulated it
	charge  int        // bytes of our share of the receivers' memory
	born    uint32     // ticker.flushes, when it became ours

	// These are for proxies, which have a tick too.
	rests bool // its last two values were the same
	ended bool // its final has been sent
	// endsApart says that its final goes to each subscriber alone. A despawn in the broadcast could overtake that.
	endsApart bool

	// These are for copies.
	appeared bool       // it has been drawn
	unsure   components // the owner may hold another controller's values of these
	written  components // we have set fields of these, which the owner has yet to be sent
	from     *stream    // nil while the owner sends us nothing
	tick     int
	shown    history // after the hooks, for drawing
}

const none = -1

func (e *entity) ours() bool { return e.slot != none }

// change is the state that few entities need: for changing hands, for being predicted, and for being stepped again.
type change struct {
	draft  *entity   // ours of it, while we claim it
	rivals []*stream // other claimants' drafts
	fade   fade

	lastEpoch authority.Epoch // of the last definition or final whose values it has taken
	jumps     *jumps          // nil unless it has teleported
	inherited bool            // it has become ours, and Steps has yet to catch it up
	stranded  bool            // it is in controls.stranded

	undone []undone
	edits  []edit

	mode  Mode
	guess *entity // our prediction of it
}

func (e *entity) changing() *change {
	if e.change == nil {
		e.change = &change{}
	}
	return e.change
}

// current is the version of an entity, which may be nil, that the game reads and writes.
func (e *entity) current() *entity {
	switch {
	case e == nil || e.change == nil:
	case e.draft != nil:
		return e.draft
	case e.guess != nil && !e.ours():
		e = e.guess
	}
	if e != nil && e.life != nil && e.life.absent {
		return nil
	}
	return e
}

// family returns a test for e and its descendants. It must be asked about the group's members in
// their order, in which parents come first.
func (e *entity) family() func(*entity) bool {
	var below map[Entity]bool
	return func(m *entity) bool {
		if m == e {
			return true
		}
		if m.parent != e.id && !below[m.parent] {
			return false
		}
		if below == nil {
			below = map[Entity]bool{}
		}
		below[m.id] = true
		return true
	}
}

// group is the entities that travel together, and have one owner. Most have one member.
type group struct {
	Settings
	every     int // ticks
	members   []*entity
	visited   uint64 // store.visits, in the last walk that met it
	changedAt int    // the tick of the last change to ours
	guess     bool   // it holds predictions
	over      bool   // it has been despawned, and is being drawn to its end
	claim     *claim // for a copy that we hope to own, and for our draft of it
	origin    *link  // the owner, if it is a group of proxies

	name Entity
	authority.Ownership
	link     *link // to the owner of a copy, if we have one
	cadence  int   // the ticks between that owner's sends
	farEvery int   // and those that we have asked for, if it is far
	glide    glide
	checked  int    // the tick up to which our predictions of a copy have been checked
	asOf     int    // the tick of its values, while nobody steps it
	viewers  spaces // who may see it, as its owner has told the host; nil for everyone
	// broadcast says that it is for the whole crowd, as of this crowdView.judging.
	broadcast bool
	judged    uint32
	// rejected is the latest token that we have turned down because nobody had confirmed it.
	rejected authority.Epoch
}

func (g *group) draft() bool { return g.claim != nil && g.claim.draft == g }

// controlledBy reports whether a peer controls any member.
func (g *group) controlledBy(peer int) bool {
	return slices.ContainsFunc(g.members, func(e *entity) bool { return e.controller == peer })
}
