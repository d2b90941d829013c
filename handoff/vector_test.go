package handoff

import (
	"reflect"
	"testing"
	"time"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/internal/vector"
	"github.com/tandem/tandem/sync/replica"
)

func TestNoteVectors(t *testing.T) {
	vector.Pin(t, "the kinds: give, request, refusal, grant, stale, question, answer, verdict, award, missed, doubt, hidden", []byte{
		byte(kindGive), byte(kindRequest), byte(kindRefusal), byte(kindGrant), byte(kindStale), byte(kindQuestion),
		byte(kindAnswer), byte(kindVerdict), byte(kindAward), byte(kindMissed), byte(kindDoubt), byte(kindHidden),
	})
	vector.Pin(t, "the refusals: fixed, locked, declined, contested, gone, unanswered, unavailable", []byte{
		byte(authority.IsFixed), byte(authority.IsLocked), byte(authority.Declined), byte(authority.Contested), byte(authority.Gone), byte(authority.Unanswered), byte(authority.Unavailable),
	})
	token := authority.Token{Epoch: authority.Epoch{Generation: 1, Handoffs: 2}, Owner: authority.Holder{Peer: 3, Space: 4, Incarnation: 5}, Giver: authority.Holder{Peer: 6, Space: 7}, First: 800}
	for description, n := range map[string]note{
		"note: a doubt of the group 100000002": {kind: kindDoubt, group: 1<<32 | 2},
		"note: a question of recovery 300":     {kind: kindQuestion, recovery: 300, group: 1<<32 | 2},
		"note: an award, with every field": {
			kind: kindAward, flag: true, number: 9, tick: 700, group: 1<<32 | 2, snapshot: []byte("abc"), controllers: map[int][]byte{4: []byte("de")},
			ownership: authority.Ownership{Token: token, Terms: 0x0102030405060709, Role: authority.Owner, Ended: true},
		},
	} {
		if got, ok := decode(vector.Pin(t, description, n.encode())); !ok || !reflect.DeepEqual(got, n) {
			t.Errorf("%s: decoded as %+v", description, got)
		}
	}
}

func TestSnapshotVector(t *testing.T) {
	d := newDen(t, 1)
	giver, taker := d.brokers[0], d.brokers[1]
	e, err := giver.Spawn(replica.Spawn{Settings: replica.Settings{Priority: 2, Deny: []int{2}}}, Terms{Policy: Free, Orphan: Adopt, Rest: time.Second})
	if err == nil {
		err = d.crates[1].Set(giver.world, e, crate{X: 300})
	}
	if err != nil {
		t.Fatal(err)
	}
	snapshot := vector.Pin(t, "snapshot: one entity that is free, adopted as an orphan, rests after 1 s, has priority 2 and is denied to peer 2", giver.custody.Snapshot(e))
	taker.custody.Assume(e, authority.Token{Epoch: authority.Epoch{Handoffs: 1}, Owner: authority.Holder{Peer: 1, Space: 2}}, 0, snapshot, nil)
	if got, _ := d.crates[1].Get(taker.world, e); got.X != 300 {
		t.Errorf("the taker has %+v", got)
	}
}
