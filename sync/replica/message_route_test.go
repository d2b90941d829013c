package replica

import (
	"slices"
	"testing"
	"time"
)

// At 10 ticks a second, every tick is late enough for another try at a peer that has returned a message.
func TestAVainSearchForAnOwnerEndsAndHoldsUpNoOtherRole(t *testing.T) {
	var now time.Duration
	var worlds [2]*Driver
	peers := [2]Peer{{Number: 0, Space: 1}, {Number: 1, Space: 2}}
	for i := range worlds {
		d, err := NewDriver(Config{Self: peers[i], TickRate: 10, Send: func(to int, packet []byte) { worlds[to].Receive(now, i, slices.Clone(packet)) }})
		if err != nil {
			t.Fatal(err)
		}
		d.AddPeer(peers[1-i])
		d.SetHost(0)
		worlds[i] = d
	}
	handed := 0
	run := func(d time.Duration) {
		for end := now + d; now < end; now += 100 * time.Millisecond {
			for _, w := range worlds {
				w.Begin(now, 1)
				handed += len(w.World().Messages())
				w.Flush(now)
			}
		}
	}

	guest := worlds[1]
	if err := guest.messenger.route(envelope{role: role{group: 3<<32 | 1}}); err != nil {
		t.Fatal(err)
	}
	guest.messenger.routes.list[0].hint = 0 // as if another peer had named the host as its owner
	run(time.Second)
	for range 5 {
		if err := guest.World().Send(ToHost(), Message{}); err != nil {
			t.Fatal(err)
		}
		run(200 * time.Millisecond)
	}
	run(time.Second)
	if handed != 5 {
		t.Errorf("the host was handed %d of its 5 messages", handed)
	}
	run(searchFor)
	if len(guest.messenger.routes.list) > 0 {
		t.Error("the owner is still being sought")
	}
}
