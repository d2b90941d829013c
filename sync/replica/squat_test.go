package replica_test

import (
	"testing"
	"time"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/sync/replica"
)

func TestAPeerCannotTakeANameThatWeHaveYetToGive(t *testing.T) {
	var now time.Duration
	us, them := replica.Peer{Number: 0, Space: 1}, replica.Peer{Number: 1, Space: 2}
	w, err := replica.NewWorld(replica.Config{Self: us, TickRate: 60, Send: func(int, []byte) {}})
	if err != nil {
		t.Fatal(err)
	}
	liar, err := replica.NewWorld(replica.Config{
		Self: replica.Peer{Number: them.Number, Space: us.Space}, TickRate: 60, Send: func(_ int, packet []byte) { w.Receive(now, them.Number, packet) },
	})
	if err != nil {
		t.Fatal(err)
	}
	w.AddPeer(them)
	liar.AddPeer(us)
	tick := func() {
		liar.Flush(now)
		now += time.Second / 60
		liar.Begin(now, 1)
		w.Begin(now, 1)
	}

	theirs, _ := liar.Spawn(replica.Spawn{})
	holder := authority.Holder{Peer: them.Number, Space: them.Space}
	custody, _ := replica.NewCustody(liar, nil)
	custody.Found(theirs, 1, holder)
	custody.Issue(theirs, authority.Token{Epoch: authority.Epoch{Handoffs: 1}, Owner: holder})
	tick()
	ours, _ := w.Spawn(replica.Spawn{})
	if err := liar.Despawn(theirs); err != nil || ours != theirs {
		t.Fatalf("the names are %v and %v: %v", ours, theirs, err)
	}
	tick()
	if err := w.Despawn(ours); err != nil {
		t.Errorf("our entity went with the liar's: %v", err)
	}
}
