package soak

import (
	"fmt"
	"slices"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/sync/replica"
)

// checkTokens demands, in the calm, that each token in a player's match has one living owner.
func (r *run) checkTokens(p *player) error {
	match := slices.DeleteFunc(r.living(), func(q *player) bool { return p.member(q).Space == 0 })
	for e := range tokens.All(p.World()) {
		if err := checkOwner(e, match); err != nil {
			return fmt.Errorf("entity %x: %w; its ownership is %+v", e, err, p.ownership(e))
		}
	}
	for _, root := range r.ledger.roots {
		if err := r.ledger.groups[root].checkLoss(root, match); err != nil {
			return fmt.Errorf("entity %x: %w", root, err)
		}
	}
	return nil
}

func checkOwner(e replica.Entity, match []*player) error {
	owners := slices.DeleteFunc(slices.Clone(match), func(q *player) bool { return q.ownership(e).Role != authority.Owner })
	if len(owners) != 1 {
		return fmt.Errorf("it has %d owners", len(owners))
	}
	owner := owners[0]
	truth, _ := tokens.Get(owner.World(), e)
	for _, q := range match {
		status, sees := q.Owners().Status(e)
		t, _ := tokens.Get(q.World(), e)
		switch {
		case sees != (q == owner || int(truth.Cargo.Denied)-1 != q.Peer()):
			return fmt.Errorf("player %d has %+v; that player %d sees it is %v, under %+v", owner.name, truth.Cargo, q.name, sees, q.remembered(owner.root(e)))
		case sees && (status.Owner != owner.Peer() || status.State != "" || t.Stamp != truth.Stamp):
			return fmt.Errorf("it is player %d's, and player %d has %+v, from %+v", owner.name, q.name, status, t.Stamp)
		}
	}
	return nil
}

// checkLoss demands a reason for a group that nobody in a match has.
func (g *group) checkLoss(root replica.Entity, match []*player) error {
	var seer *player
	for _, q := range match {
		view, ownership := q.Owners().View(), q.remembered(root)
		left := ownership.Terms != 0 && !slices.ContainsFunc(view.Members, func(m handoff.Member) bool { return m.Space == ownership.Owner.Space })
		if g.despawned || ownership.Role != authority.Unknown || g.round < view.Match || left && g.terms.Orphan == handoff.Despawn {
			return nil
		}
		if g.seenBy[q] && !q.options.Spectate && !slices.Contains(g.denied, q.Peer()) {
			seer = q
		}
	}
	if seer != nil {
		return fmt.Errorf("it is lost, though player %d had it: %+v, %+v", seer.name, g.terms, seer.remembered(root))
	}
	return nil
}
