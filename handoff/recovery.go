package handoff

import (
	"slices"
	"time"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/sync/replica"
)

// A peer that has a copy and no owner for it tells the host. That asks every present member what it
// knows, and waits until all have answered under its own view. By then each has shut the void owners
// out, so if none holds the token and no grant is under way between two of them, none ever will.

// staleTimeout is how long a new owner may take to be heard, and the host to answer.
const staleTimeout = 500 * time.Millisecond

// staleCopy is a group of which we have a copy, and no stream from its owner. The host is told when it is due.
type staleCopy struct{ due time.Duration }

func (b *Broker) newStaleCopy(ownership authority.Ownership) *staleCopy {
	s := &staleCopy{due: b.custody.Now()}
	if !b.members.Void(ownership.Owner, ownership.Terms) && (ownership.Giver == authority.Holder{} || !b.members.Void(ownership.Giver, ownership.Terms)) {
		s.due += staleTimeout
	}
	return s
}

func (b *Broker) askForRecovery() {
	if b.standing(b.self.Peer) == Away {
		return // our copy may be the only one, and the host would not ask us for it yet
	}
	for g, s := range inOrder(b.stale) {
		if now := b.custody.Now(); now >= s.due {
			s.due = now + staleTimeout
			b.post(b.view.Host, note{kind: kindStale, group: g})
		}
	}
}

// maxRecoveries is where their numbers begin again, long after any answer.
const maxRecoveries = 1 << 24

// recovery is the host's search for the owner of one group.
type recovery struct {
	// number tells its answers from those to an earlier one, which may date from before that one's award.
	number int

	askers      []int
	waiting     []int
	heard       []authority.Report
	freshest    authority.Report
	snapshot    []byte // the values from that report
	controllers map[int][]byte
	askedAbsent bool // the members that are away have been asked too
}

func (b *Broker) openRecovery(asker int, g replica.Entity) {
	rec := b.recoveries[g]
	// An asker that is away would not be asked to report, and a verdict without it could cost the only copy.
	if b.view.Host != b.self.Peer || b.standing(asker) == Away || rec == nil && len(b.recoveries) >= replica.MaxEntities {
		return
	}
	if rec == nil {
		b.recovered = (b.recovered + 1) % maxRecoveries
		rec = &recovery{number: b.recovered, controllers: map[int][]byte{}}
		b.recoveries[g] = rec
		for _, m := range b.view.Members {
			if m.Standing == Present {
				rec.waiting = append(rec.waiting, m.Number)
				b.question(m.Number, g, rec)
			}
		}
	}
	if !slices.Contains(rec.askers, asker) {
		rec.askers = append(rec.askers, asker)
	}
}

func (b *Broker) question(peer int, g replica.Entity, rec *recovery) {
	n := note{kind: kindQuestion, recovery: rec.number, group: g}
	if peer != b.self.Peer { // what is no fresher than ours need not travel
		n.ownership, n.tick = b.custody.Ownership(g), b.custody.Newest(g)
	}
	if !b.post(peer, n) {
		delete(b.recoveries, g) // the asker will ask again
	}
}

func (b *Broker) report(host int, question note) {
	g := question.group
	n := note{kind: kindAnswer, recovery: question.recovery, group: g, number: b.view.Number, ownership: b.custody.Ownership(g), tick: b.custody.Newest(g)}
	n.flag = b.custody.Controlled(g, b.self.Peer)
	n.newest = b.members.Newest
	if host != b.view.Host {
		n.number = 0 // we do not share its view, though in the other half of a split ours may have the same number
	}
	wanted := n.flag || n.report(b.self.Peer).Fresher(question.report(host))
	// Only the host is sent the values, which may include private fields.
	if wanted && n.ownership.Terms != 0 && n.ownership.Role != authority.Owner && host == b.view.Host {
		n.snapshot = b.custody.Snapshot(g)
	}
	b.post(host, n)
}

func (n *note) report(peer int) authority.Report {
	return authority.Report{Peer: peer, Ownership: n.ownership, Tick: n.tick, Newest: n.newest}
}

func (b *Broker) takeAnswer(from int, n note) {
	rec := b.recoveries[n.group]
	if rec == nil || rec.number != n.recovery || !slices.Contains(rec.waiting, from) {
		return
	}
	if n.number != b.view.Number { // one of us has yet to catch up
		b.question(from, n.group, rec)
		return
	}
	report := n.report(from)
	rec.waiting = slices.DeleteFunc(rec.waiting, func(peer int) bool { return peer == from })
	rec.heard = append(rec.heard, report)
	if n.snapshot != nil && report.Fresher(rec.freshest) {
		rec.freshest, rec.snapshot = report, n.snapshot
	}
	if n.snapshot != nil && n.flag {
		rec.controllers[from] = n.snapshot
	}
	if len(rec.waiting) > 0 {
		return
	}
	if v := b.members.Recover(rec.heard, rec.snapshot != nil); !v.AskAbsent || !b.askAbsent(n.group, rec) {
		delete(b.recoveries, n.group)
		b.conclude(n.group, rec, v)
	}
}

// askAbsent asks those who are away too, unless it has already, and reports whether there are any.
func (b *Broker) askAbsent(g replica.Entity, rec *recovery) bool {
	for _, m := range b.view.Members {
		if !rec.askedAbsent && m.Standing == Away && m.Incarnation > 0 { // or else it has never been present
			rec.waiting = append(rec.waiting, m.Number)
			b.question(m.Number, g, rec)
		}
	}
	rec.askedAbsent = true
	return len(rec.waiting) > 0
}

// conclude tells the askers the verdict, and awards an orphan.
func (b *Broker) conclude(g replica.Entity, rec *recovery, v authority.Verdict) {
	if v.Finding != authority.Orphaned {
		b.announce(g, rec.askers, v.Finding, v.Ownership)
		return
	}
	owner := v.Taker
	if owner == (authority.Holder{}) {
		owner, _ = b.holder(b.successor(g, v.Terms.Unpack(), rec.heard))
	}
	b.awarded[owner.Peer]++
	ownership := v.Award(owner, b.view.Number, b.custody.Tick())
	b.post(owner.Peer, note{kind: kindAward, group: g, number: b.view.Number, ownership: ownership, tick: rec.freshest.Tick, snapshot: rec.snapshot, controllers: rec.controllers})
	// Those who have a copy follow the successor only once we have named it.
	told := slices.Clone(rec.askers)
	for _, report := range rec.heard {
		if report.Role != authority.Unknown && !slices.Contains(told, report.Peer) {
			told = append(told, report.Peer)
		}
	}
	b.announce(g, slices.DeleteFunc(told, func(peer int) bool { return peer == owner.Peer }), authority.Held, ownership)
}

func (b *Broker) announce(g replica.Entity, peers []int, finding authority.Finding, ownership authority.Ownership) {
	for _, peer := range peers {
		b.post(peer, note{kind: kindVerdict, group: g, number: int(finding), ownership: ownership, tick: b.view.Number})
		if finding == authority.Held && b.custody.Withholds(g, peer) {
			b.post(peer, note{kind: kindHidden, group: g, ownership: authority.Ownership{Token: ownership.Token}})
		}
	}
}

// successor elects an orphan's owner from those who have seen it.
func (b *Broker) successor(g replica.Entity, terms Terms, heard []authority.Report) int {
	var candidates []authority.Candidate
	for _, report := range heard {
		if report.Role != authority.Unknown && terms.Orphan == Adopt && !b.custody.Leaving(report.Peer) {
			candidates = append(candidates, b.candidate(g, report.Peer))
		}
	}
	if candidates == nil {
		return b.self.Peer
	}
	return authority.Elect(candidates).Peer
}

// adopt takes an award, unless we have reported under a later view, or may have.
func (b *Broker) adopt(host int, n note) bool {
	known := b.custody.Ownership(n.group)
	switch {
	case host != b.view.Host || n.number != b.view.Number || !known.Before(n.ownership.Epoch) || known.Role == authority.Owner:
		return true
	case n.ownership.Owner != b.self || n.ownership.Giver != authority.Holder{} || n.ownership.Terms == 0:
		return false
	}
	return b.assume(n)
}

func (b *Broker) followVerdict(host int, n note) {
	known := b.custody.Ownership(n.group)
	// If we have not reported, we may know a later token than the verdict: that of a grant which was lost
	// with its giver, or of an award in the other half of a split match.
	behind := n.ownership.Before(known.Epoch)
	foreign := n.tick == b.view.Number && b.members.Lacks(known.Owner, known.Terms)
	if host != b.view.Host || known.Role != authority.Stale || n.ownership.Terms != 0 && n.ownership.Generation < known.Generation && !foreign {
		return
	}
	switch finding := authority.Finding(min(n.number, 0xff)); {
	case finding == authority.Ended && n.tick > b.view.Number:
		// It may have ended with a match that we have not seen end. We ask again once we have caught up.
	case finding == authority.Ended:
		// Unless it was despawned, an owner that is away may yet bring it back.
		b.custody.Learn(n.group, n.ownership.Token)
		b.custody.Remove(n.group, n.ownership.Ended && !behind)
	case finding == authority.Held && foreign && !known.Before(n.ownership.Epoch):
		// The owner has to outbid our token, and has not heard of that if it hides the group from us.
		b.agent.Missed(n.group, n.ownership.Owner.Peer)
	case behind:
	case n.ownership.Epoch != known.Epoch:
		b.custody.Learn(n.group, n.ownership.Token)
	case finding == authority.Held && !b.members.Void(known.Owner, known.Terms):
		// The owner may be hiding the group from us, or its link may be slow. Only it knows, so we keep our copy and ask.
		b.post(known.Owner.Peer, note{kind: kindDoubt, group: n.group})
	}
}

func (b *Broker) doubted(from int, g replica.Entity) {
	if ownership := b.custody.Ownership(g); ownership.Role == authority.Owner && !b.custody.Shows(g, from) {
		b.post(from, note{kind: kindHidden, group: g, ownership: authority.Ownership{Token: ownership.Token}})
	}
}

func (b *Broker) hidden(from int, n note) {
	known := b.custody.Ownership(n.group)
	sender := from == known.Owner.Peer || from == b.view.Host
	if known.Role == authority.Stale && known.Token == n.ownership.Token && sender && !b.members.Void(known.Owner, known.Terms) {
		b.custody.Remove(n.group, false)
	}
}
