package replica

import (
	"testing"

	"github.com/tandem/tandem/authority"
)

func TestStoreListsEntitiesAndTellsEachChangeOnce(t *testing.T) {
	b, _ := testBasics()
	st, first, second := b.store, addPoint(b, 1, 0), addPoint(b, 1, 0)
	st.unlist(first)
	want(t, "the one that is left", len(st.all) == 1 && st.all[second.index] == second && st.byID[first.id] == nil, true)

	st.reportDespawn(first)
	want(t, "changes before the tick", len(st.told.changes), 0)
	st.publish()
	want(t, "changes in it", len(st.told.changes), 1)
	st.publish()
	want(t, "changes after it", len(st.told.changes), 0)
}

func TestStoreRemembersABoundedNumberOfTokens(t *testing.T) {
	b, _ := testBasics()
	for name := range Entity(2*maxRemembered + 1) {
		b.store.remembered.put(name, authority.Ownership{Ended: true})
	}
	want(t, "the oldest", b.store.ownership(0).Ended, false)
	want(t, "the oldest that is promised", b.store.ownership(maxRemembered).Ended, true)
}
