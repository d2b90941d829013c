package replica_test

import (
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/sync/replica"
)

// The two worlds take the views at other moments, so the delayed one may not yet hold a copy to be stale.
func TestADelayedWorldGivesUpWhatTheLiveOneHas(t *testing.T) {
	ownerPeer, spectator := replica.Peer{Number: 0, Space: 1}, replica.Peer{Number: 1, Space: 2}
	config := replica.Config{Schema: schema, Self: spectator, TickRate: 60, Send: func(int, []byte) {}}
	live, delayed := must(replica.NewDriver(config)), must(replica.NewDriver(config))
	var feeds []func(time.Duration)
	delayed.Trail(live, func(_ time.Duration, _ int, feed func(time.Duration)) { feeds = append(feeds, feed) })
	play := func() {
		for _, feed := range feeds {
			feed(period)
		}
		feeds = nil
	}
	live.AddPeer(ownerPeer)
	delayed.AddPeer(ownerPeer)
	config.Self, config.Send = ownerPeer, func(_ int, packet []byte) { live.Receive(period, 0, slices.Clone(packet)) }
	owner := must(replica.NewWorld(config))
	owner.AddPeer(spectator)
	owner.Begin(period, 1)
	e := must(owner.Spawn(replica.Spawn{}))
	owner.Flush(period)
	play()
	if _, ok := delayed.World().Info(e); !ok {
		t.Fatal("the entity has not come")
	}

	custody, _ := replica.NewCustody(live.World(), nil)
	custody.Remove(e, true)
	play()
	if info, ok := delayed.World().Info(e); ok {
		t.Errorf("it still has %+v", info)
	}
}
