package handoff

import (
	"slices"
	"time"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/handoff/internal/arbiter"
	"github.com/tandem/tandem/internal/custody"
	"github.com/tandem/tandem/sync/replica"
)

// A peer that has a copy and no owner for it tells the host. That asks every present member what it
// knows, and waits until all have answered under its own view. By then each has shut the void owners
// out, so if none holds the token and no grant is under way between two of them, none ever will.

// strayPatience is how long a new owner may take to be heard, and the host to settle a report.
const strayPatience = 500 * time.Millisecond

// stray is a group of which we have a copy, and no stream from its owner.
type stray struct{ due time.Duration }

func (b *Broker) newStray(title custody.Title) *stray {
	s := &stray{due: b.keeper.Now()}
	if !b.void(title.Owner, title.Terms) && (title.Giver == custody.Holder{} || !b.void(title.Giver, title.Terms)) {
		s.due += strayPatience
	}
	return s
}

func (b *Broker) reportStrays() {
	if b.standing(b.self.Peer) == Away {
		return // our copy may be the only one, and we are no witness yet
	}
	for g, s := range inOrder(b.strays) {
		if now := b.keeper.Now(); now >= s.due {
			s.due = now + strayPatience
			b.post(b.view.Host, note{kind: kindStray, group: g})
		}
	}
}

// maxInquests is where their numbers begin again, long after any answer.
const maxInquests = 1 << 24

// inquest is the host's inquiry into one group.
type inquest struct {
	// An answer to an earlier one may have been given before that one's award arrived.
	number int

	askers      []int
	waiting     []int
	heard       []arbiter.Testimony
	freshest    arbiter.Testimony
	snapshot    []byte // the freshest's
	controllers map[int][]byte
	widened     bool // to those who are away
	// newest is the highest space that any witness has seen. The host may have been cut off for all
	// the time that a member was in the room, and would otherwise take it for one that is yet to come.
	newest uint32
}

func (b *Broker) openInquest(asker int, g custody.Name) {
	q := b.inquests[g]
	// An asker that is away is no witness, and a verdict without it could cost the only copy.
	if b.view.Host != b.self.Peer || b.standing(asker) == Away || q == nil && len(b.inquests) >= replica.MaxEntities {
		return
	}
	if q == nil {
		b.inquired = (b.inquired + 1) % maxInquests
		q = &inquest{number: b.inquired, newest: b.newest, controllers: map[int][]byte{}}
		b.inquests[g] = q
		for _, m := range b.view.Members {
			if m.Standing == Present {
				q.waiting = append(q.waiting, m.Number)
				b.question(m.Number, g, q)
			}
		}
	}
	if !slices.Contains(q.askers, asker) {
		q.askers = append(q.askers, asker)
	}
}

func (b *Broker) question(peer int, g custody.Name, q *inquest) {
	n := note{kind: kindQuestion, inquest: q.number, group: g}
	if peer != b.self.Peer { // what is no fresher than ours need not travel
		n.title, n.tick = b.keeper.Title(g), b.keeper.Newest(g)
	}
	if !b.post(peer, n) {
		delete(b.inquests, g) // the stray will be reported again
	}
}

func (b *Broker) testify(host int, question note) {
	g := question.group
	n := note{kind: kindAnswer, inquest: question.inquest, group: g, number: b.view.Number, title: b.keeper.Title(g), tick: b.keeper.Newest(g)}
	n.flag, n.newest = b.keeper.Controlled(g, b.self.Peer), b.newest
	wanted := n.flag || n.testimony(b.self.Peer).Fresher(question.testimony(host))
	// Whoever asks, it learns nothing that a host would not.
	if wanted && n.title.Terms != 0 && n.title.Role != custody.Owner && host == b.view.Host {
		n.snapshot = b.keeper.Snapshot(g)
	}
	b.post(host, n)
}

func (n *note) testimony(peer int) arbiter.Testimony {
	return arbiter.Testimony{Peer: peer, Title: n.title, Tick: n.tick}
}

func (b *Broker) hear(from int, n note) {
	q := b.inquests[n.group]
	if q == nil || q.number != n.inquest || !slices.Contains(q.waiting, from) {
		return
	}
	if n.number != b.view.Number { // one of us has yet to catch up
		b.question(from, n.group, q)
		return
	}
	t := n.testimony(from)
	q.newest = max(q.newest, n.newest)
	q.waiting, q.heard = slices.DeleteFunc(q.waiting, func(peer int) bool { return peer == from }), append(q.heard, t)
	if n.snapshot != nil && t.Fresher(q.freshest) {
		q.freshest, q.snapshot = t, n.snapshot
	}
	if n.snapshot != nil && n.flag {
		q.controllers[from] = n.snapshot
	}
	if len(q.waiting) == 0 && !b.widen(n.group, q) {
		delete(b.inquests, n.group)
		b.conclude(n.group, q)
	}
}

// widen asks those who are away too, if one of them may hold a token that is still good, and reports
// whether there are any. That is so if the newest token names one. It is always so for a group that would
// be frozen, since no present member need have heard of its token.
func (b *Broker) widen(g custody.Name, q *inquest) bool {
	title, finding := arbiter.Inquire(q.heard, b.voidFor(q))
	terms, _ := arbiter.Unpack(title.Terms)
	ownerAway := b.standing(title.Owner.Peer) == Away && !b.voidFor(q)(title.Owner, title.Terms)
	if q.widened || finding != arbiter.Orphaned || terms.Orphan != Freeze && !ownerAway {
		return false
	}
	q.widened = true
	for _, m := range b.view.Members {
		if m.Standing == Away && m.Stint > 0 { // or else it has never been present
			q.waiting = append(q.waiting, m.Number)
			b.question(m.Number, g, q)
		}
	}
	return len(q.waiting) > 0
}

// voidFor is void, by all that the witnesses of an inquest have seen.
func (b *Broker) voidFor(q *inquest) func(custody.Holder, custody.Terms) bool {
	return func(h custody.Holder, terms custody.Terms) bool { return b.voidUpTo(q.newest, h, terms) }
}

func (b *Broker) conclude(g custody.Name, q *inquest) {
	void := b.voidFor(q)
	title, finding := arbiter.Inquire(q.heard, void)
	terms, _ := arbiter.Unpack(title.Terms)
	if finding == arbiter.Orphaned && (q.snapshot == nil || terms.Orphan == Despawn && void(title.Owner, title.Terms)) {
		finding = arbiter.Ended
	}
	if finding != arbiter.Orphaned {
		b.pronounce(g, q.askers, finding, title)
		return
	}
	// A taker whose grant was lost with its giver may have been drawn already.
	owner, ok := b.holder(title.Owner.Peer)
	ok = ok && owner.Space == title.Owner.Space && !void(title.Owner, title.Terms)
	if !ok {
		owner, _ = b.holder(b.heir(g, terms, q.heard))
	}
	b.awarded[owner.Peer]++
	// Our tick has kept up with every witness's, and so with all that it has accepted.
	token := custody.Token{Epoch: custody.Epoch{Era: max(b.view.Number, title.Era+1)}, Owner: owner, First: b.world.Tick() + 1}
	title = custody.Title{Token: token, Terms: title.Terms, Marks: custody.Marks{Frozen: !ok && terms.Orphan == Freeze}}
	b.post(owner.Peer, note{kind: kindAward, group: g, number: b.view.Number, title: title, tick: q.freshest.Tick, snapshot: q.snapshot, controllers: q.controllers})
	// Those who have a copy follow the heir only on our word.
	told := slices.Clone(q.askers)
	for _, t := range q.heard {
		if t.Role != custody.Unknown && !slices.Contains(told, t.Peer) {
			told = append(told, t.Peer)
		}
	}
	b.pronounce(g, slices.DeleteFunc(told, func(peer int) bool { return peer == owner.Peer }), arbiter.Held, title)
}

func (b *Broker) pronounce(g custody.Name, peers []int, finding arbiter.Finding, title custody.Title) {
	for _, peer := range peers {
		b.post(peer, note{kind: kindVerdict, group: g, number: int(finding), title: title, tick: b.view.Number})
	}
}

// heir elects an orphan's owner from those who have seen it.
func (b *Broker) heir(g custody.Name, terms Terms, heard []arbiter.Testimony) int {
	var candidates []authority.Candidate
	for _, t := range heard {
		if t.Role != custody.Unknown && terms.Orphan == Adopt && !b.keeper.Leaving(t.Peer) {
			candidates = append(candidates, b.candidate(g, t.Peer))
		}
	}
	if candidates == nil {
		return b.self.Peer
	}
	return authority.Elect(candidates).Peer
}

// adopt takes an award, unless we have testified under a later view, or may have.
func (b *Broker) adopt(host int, n note) bool {
	known := b.keeper.Title(n.group)
	switch {
	case host != b.view.Host || n.number != b.view.Number || !known.Before(n.title.Epoch) || known.Role == custody.Owner:
		return true
	case n.title.Owner != b.self || n.title.Giver != custody.Holder{} || n.title.Terms == 0:
		return false
	}
	return b.assume(n)
}

func (b *Broker) followVerdict(host int, n note) {
	known := b.keeper.Title(n.group)
	// Whoever is no witness may alone have heard of a token: of a grant that was lost with its giver,
	// or of an award in the other half of a match that has split.
	behind, foreign := n.title.Before(known.Epoch), n.tick == b.view.Number && b.void(known.Owner, known.Terms)
	if host != b.view.Host || known.Role != custody.Adrift || n.title.Terms != 0 && n.title.Era < known.Era && !foreign {
		return
	}
	switch finding := arbiter.Finding(min(n.number, 0xff)); {
	case finding == arbiter.Ended && n.tick > b.view.Number:
		// It may have ended with a match that we have not seen end. We ask again once we have caught up.
	case finding == arbiter.Ended:
		// Unless it was despawned, an owner that is away may yet bring it back.
		b.keeper.Learn(n.group, n.title.Token)
		b.keeper.Forget(n.group, n.title.Ended && !behind)
	case behind:
	case n.title.Epoch != known.Epoch:
		b.keeper.Learn(n.group, n.title.Token)
	case finding == arbiter.Held && !b.void(known.Owner, known.Terms):
		// Only its owner can tell hiding from a slow link, over which our copy may yet be the last.
		b.post(known.Owner.Peer, note{kind: kindDoubt, group: n.group})
	}
}

func (b *Broker) doubted(from int, g custody.Name) {
	if title := b.keeper.Title(g); title.Role == custody.Owner && !b.keeper.Shows(g, from) {
		b.post(from, note{kind: kindHidden, group: g, title: custody.Title{Token: title.Token}})
	}
}

func (b *Broker) hidden(from int, n note) {
	if known := b.keeper.Title(n.group); known.Role == custody.Adrift && known.Token == n.title.Token && known.Owner.Peer == from && !b.void(known.Owner, known.Terms) {
		b.keeper.Forget(n.group, false)
	}
}
