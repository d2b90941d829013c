//go:build !race

package p2ptest_test

import (
	"testing"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/tandem/tandem/p2p"
)

func TestNobodyMakesItselfHostWhileTheHostLives(t *testing.T) {
	for _, players := range []int{2, 3, 5} {
		for _, kind := range []pb.MessageType{pb.MsgHeartbeat, pb.MsgApp, pb.MsgVote, pb.MsgTimeoutNow, pb.MsgAppResp} {
			r := newRoom(t, p2p.Rules{Players: players}, 1)
			for n := range 100 {
				for _, m := range r.honest() {
					forger{r.rogue, m}.raft(&pb.Message{
						Type: kind.Enum(), From: new(uint64(r.rogue.Machine().ID())), Term: new(uint64(2 + n)),
						LogTerm: new(uint64(99)), Index: new(uint64(0)), Context: []byte("CampaignTransfer"),
					})
				}
				r.Run(50 * time.Millisecond)
				for _, m := range r.honest() {
					if m.Machine().Leader() == r.rogue.Machine().ID() || len(m.saw(p2p.HostChanged, p2p.Split, p2p.Dismissed)) > 0 {
						t.Fatalf("%d players, %v: peer %d follows the rogue, or saw %+v", players, kind, m.Room.Peer(), m.events)
					}
				}
			}
			r.Run(7 * time.Second)
			r.playOn(r.honest())
		}
	}
}
