package soak

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/sync/replica"
)

// token is an entity that changes hands.
type token struct {
	Stamp stamp
	Cargo cargo
	Place int32          `replica:"smooth"` // a claimant's draft moves it too
	Ring  replica.Events `replica:"maxlen=16"`
}

// stamp says which player wrote a value, and under which epoch. Era is the generation: a field's name is
// in the schema's hash, and so in the pinned traces.
type stamp struct{ Writer, Era, Handoffs int32 }

func (s stamp) epoch() authority.Epoch {
	return authority.Epoch{Generation: int(s.Era), Handoffs: int(s.Handoffs)}
}

// cargo is what only an owner changes, and so what a handoff must deliver exactly.
type cargo struct {
	Count, Emitted int32
	Denied         int32 // one more than the peer that its settings hide it from
	Resting        bool
	Secret         int32 `replica:"private"`
}

var tokens, _ = replica.Register[token](schema, "token") // if that failed, nothing would play

// maxTokens is few enough for claims to collide.
const maxTokens = 10

// enrol prepares a player whose game uses the world.
func (r *run) enrol(p *player) {
	p.sights, p.hasLost = map[replica.Entity]*sight{}, map[replica.Entity]bool{}
	p.heardAhead = map[replica.Entity]int32{}
	for _, m := range p.Owners().View().Members {
		if m.Number == p.Peer() {
			p.space = m.Space
		}
	}
	for _, q := range r.players {
		if q != p && q.space == p.space {
			r.fail(p, fmt.Errorf("its space, %d, was given to player %d too", p.space, q.name))
		}
	}
	r.fail(p, p.Owners().SetElection(handoff.Election{Score: r.score, Margin: 1}))
}

// playTokens is one call of a game that does all that it can to the entities that it sees.
func (r *run) playTokens(p *player) {
	w, owners := p.World(), p.Owners()
	var known []replica.Entity
	for e := range tokens.All(w) {
		tokens.Draw(w, e) // so that a copy lingers
		if !p.ended(e) {
			known = append(known, e)
		}
	}
	slices.Sort(known)
	r.watch(p, known)
	r.watchOrphans(p, known)
	for _, n := range owners.Notices() {
		r.noticed(p, n)
	}
	for _, e := range known {
		r.simulate(p, e)
	}
	if !r.calm && !p.options.Spectate && r.rng.IntN(p.Rules().TickRate) < 6 {
		r.meddle(p, known)
	}
	if !r.calm && r.rng.IntN(p.Rules().TickRate) < 6 {
		r.sendLetter(p, slices.DeleteFunc(known, p.ended))
	}
	r.record(p)
	p.view = owners.View().Number
}

func (r *run) noticed(p *player, n handoff.Notice) {
	if r.ledger.groups[n.Entity] == nil {
		return // it is told of each member
	}
	r.say("player %d at tick %d: %x %s from peer %d to %d at %d %s", p.name, p.World().Tick(), n.Entity, n.State, n.From, n.To, n.Tick, n.Reason)
	if n.State == handoff.Requested && n.From == p.Peer() {
		answer := pick(r, p.Owners().Grant, p.Owners().Grant, p.Owners().Grant, p.Owners().Refuse, nil)
		if status, _ := p.Owners().Status(n.Entity); answer != nil && status.Policy == handoff.OnRequest {
			_ = answer(n.Entity) // it may have gone since
		}
	}
	r.spring(p, n)
}

func (r *run) simulate(p *player, e replica.Entity) {
	w := p.World()
	if status, _ := p.Owners().Status(e); !status.Writable {
		return
	}
	t, _ := tokens.Get(w, e)
	ownership, due := p.ownership(e), int32(w.Due(e))
	if t.Cargo.Resting {
		due = 0
	}
	t.Place += due
	emit := due > 0 && !r.calm && r.rng.IntN(10) == 0
	var number int32 // a draft's events have none, since it cannot know how many the giver will emit
	if ownership.Role == authority.Owner {
		t.Stamp = stamp{int32(p.name), int32(ownership.Generation), int32(ownership.Handoffs)}
		t.Cargo.Count += due
		if emit {
			t.Cargo.Emitted++
			t.Cargo.Secret, number = r.rng.Int32(), t.Cargo.Emitted
		}
	} else {
		t.Stamp.Writer = drafter
	}
	r.fail(p, tokens.Set(w, e, t))
	if emit {
		r.ledger.events++
		item := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, r.ledger.events), uint32(number))
		r.fail(p, tokens.Emit(w, e, "Ring", item))
	}
}

// drafter is the writer of a draft, which nobody must ever accept.
const drafter = -1

// meddle does one thing to a token. The broker may fairly refuse any of them.
func (r *run) meddle(p *player, known []replica.Entity) {
	if len(known) == 0 || len(known) < maxTokens && r.rng.IntN(8) == 0 {
		r.spawnGroup(p)
		return
	}
	w, owners, e := p.World(), p.Owners(), pick(r, known...)
	peer := pick(r, owners.View().Members...).Number
	t, _ := tokens.Get(w, e)
	ours := p.ownership(e).Role == authority.Owner
	switch act := r.rng.IntN(24); {
	case act < 3:
		_ = owners.Request(e, pick(r, known...))
	case act < 6:
		owners.Touch(e, pick(r, known...))
	case act < 8:
		_ = owners.Lock(e, r.rng.IntN(3) == 0)
	case !ours:
		_ = owners.Request(e)
	case act < 16:
		_ = owners.Give(peer, e)
	case act < 18:
		_ = owners.Release(e)
	case act == 18:
		r.despawn(p, e)
	case act == 19 && len(known) < 2*maxTokens:
		r.spawnChild(p, e)
	case act == 20:
		r.fail(p, w.SetController(e, pick(r, -1, peer)))
	case act == 21:
		r.hide(p, e, pick(r, -1, peer))
	default:
		t.Cargo.Resting = !t.Cargo.Resting
		r.fail(p, tokens.Set(w, e, t))
	}
}

func (r *run) spawnGroup(p *player) {
	terms := handoff.Terms{
		Policy: pick(r, handoff.Fixed, handoff.OnRequest, handoff.Free, handoff.Free),
		Orphan: pick(r, handoff.Despawn, handoff.Freeze, handoff.Adopt, handoff.Inherit),
	}
	terms.Elect = r.rng.IntN(6) == 0
	if !terms.Elect {
		terms.Rest = pick(r, 0, 0, 300*ms)
	}
	settings := replica.Settings{Every: pick(r, 0, 0, 0, 100*ms), ResendAfterLoss: r.rng.IntN(4) == 0}
	e, err := p.Owners().Spawn(replica.Spawn{Settings: settings}, terms)
	r.fail(p, err)
	if err != nil {
		return
	}
	r.say("player %d spawns %x: %+v", p.name, e, terms)
	r.ledger.found(e, &group{terms: terms, settings: settings, round: p.Owners().View().Match})
	r.fail(p, tokens.Set(p.World(), e, token{Stamp: stamp{Writer: int32(p.name)}, Cargo: cargo{Resting: r.rng.IntN(4) == 0}}))
	for range pick(r, 0, 0, 1, 2) {
		r.spawnChild(p, e)
	}
	if r.rng.IntN(4) == 0 {
		r.hide(p, e, pick(r, p.Owners().View().Members...).Number)
	}
}

func (r *run) spawnChild(p *player, parent replica.Entity) {
	t, _ := tokens.Get(p.World(), parent)
	e, err := p.World().Spawn(replica.Spawn{Parent: parent})
	r.fail(p, err)
	if err == nil {
		r.say("player %d spawns %x, a child of %x", p.name, e, parent)
		r.fail(p, tokens.Set(p.World(), e, token{Stamp: t.Stamp, Cargo: cargo{Denied: t.Cargo.Denied}}))
	}
}

func (r *run) despawn(p *player, e replica.Entity) {
	if p.World().Despawn(e) == nil {
		r.say("player %d despawns %x", p.name, e)
		for known := range p.sights { // they may come back, if the player is cut off
			p.hasLost[known] = p.hasLost[known] || p.ended(known)
		}
		if g := r.ledger.groups[e]; g != nil {
			g.despawned = true
		}
	}
}

// hide denies an entity's group to one peer, or with -1 to none.
func (r *run) hide(p *player, e replica.Entity, peer int) {
	w, root := p.World(), p.root(e)
	g := r.ledger.groups[root]
	settings := g.settings
	if peer >= 0 {
		settings.Deny, g.denied = []int{peer}, append(g.denied, peer)
	}
	r.say("player %d hides %x from peer %d", p.name, root, peer)
	r.fail(p, w.Configure(e, settings))
	for member, t := range tokens.All(w) {
		t.Cargo.Denied = int32(peer + 1)
		if p.root(member) == root && !p.ended(member) {
			r.fail(p, tokens.Set(w, member, t))
		}
	}
}

// score has a new favourite for each entity every so often, until the calm.
func (r *run) score(e replica.Entity, peer int) float64 {
	if !r.calm {
		r.ledger.fashion = int(r.Now() / (1500 * time.Millisecond))
	}
	return float64((int(e%97) + peer + r.ledger.fashion) % 5)
}

// ended reports whether an entity has been despawned, though it may still be drawn.
func (p *player) ended(e replica.Entity) bool {
	info, ok := p.World().Info(e)
	return !ok || info.Ended
}

func (p *player) root(e replica.Entity) replica.Entity {
	root, _ := p.Owners().Ownership(e)
	return root
}

// ownership is what a player knows of the group of an entity that it has.
func (p *player) ownership(e replica.Entity) authority.Ownership {
	if root := p.root(e); root != 0 {
		return p.remembered(root)
	}
	return authority.Ownership{}
}

// remembered is the same by the name of a group, which may have gone.
func (p *player) remembered(root replica.Entity) authority.Ownership {
	_, known := p.Owners().Ownership(root)
	return known
}
