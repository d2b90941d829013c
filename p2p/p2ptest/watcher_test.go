package p2ptest_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/p2p"
)

func TestASpectatorOfAPublicRoomLearnsNoAddress(t *testing.T) {
	for _, public := range []bool{true, false} {
		r := newRoom(t, p2p.Rules{Players: 3, NoRollback: true, Public: public}, 0)
		players, o := r.members[:3], r.options()
		o.Spectate = true
		watcher := r.join(o)
		var onTheWire []byte
		watcher.Machine().Network().Filter(func(_, to *simnet.Machine, datagram []byte) bool {
			if to == watcher.Machine().Machine {
				onTheWire = append(onTheWire, datagram...)
			}
			return true
		})
		r.join(func() p2p.Options { o := r.options(); o.Spectate = true; return o }())
		if err := players[0].NewCode(); err != nil {
			t.Fatal(err)
		}
		r.Run(3 * time.Second)
		if err := players[0].HandOver(1); err != nil {
			t.Fatal(err)
		}
		r.Run(3 * time.Second)
		r.playOn(r.members)

		for _, p := range players {
			to, _ := r.Sent(p.Peer, watcher.Peer)
			from, _ := r.Sent(watcher.Peer, p.Peer)
			if told := bytes.Contains(onTheWire, p.Machine().Public().AsSlice()); public && (told || to+from > 0) || !public && to == 0 {
				t.Errorf("public %v: peer %d has sent it %d packets, and got %d; its address was on the wire: %v", public, p.Room.Peer(), to, from, told)
			}
		}
		// With the key, altered code could register as a member, and ask the node.
		if hasKey := watcher.Machine().HasRoomKey(); hasKey == public || watcher.Code() != players[0].Code() {
			t.Errorf("public %v: it has the key: %v, and the code %s for %s", public, hasKey, watcher.Code(), players[0].Code())
		}
	}
}
