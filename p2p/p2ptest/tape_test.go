package p2ptest_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/referee"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

// duelForTape returns the guest of a duel that has played for two seconds.
func duelForTape(t *testing.T, seed uint64) (net *p2ptest.Network, guest *p2ptest.Peer, game *referee.Game) {
	net = p2ptest.New(seed, p2p.Conditions{Delay: 50 * time.Millisecond, Loss: 0.05})
	options, judge := p2p.Options{Game: "tape/1"}, new(referee.Referee)
	input := func(seat, n int) []byte { return []byte{byte(seat + n/5)} }
	host, err := net.Host(p2ptest.Machine{}, options, p2p.Rules{})
	if err == nil {
		host.Play(judge.NewGame(), input, nil)
		guest, err = net.Join(p2ptest.Machine{}, options, host.Code())
	}
	if err != nil {
		t.Fatal(err)
	}
	game = judge.NewGame()
	guest.Play(game, input, nil)
	net.Run(2 * time.Second)
	return net, guest, game
}

func TestATapeTakesAPeerToTheSameStateOnlyUnderItsOwnSeed(t *testing.T) {
	for seed, same := range map[uint64]bool{1: true, 2: false} {
		net, taped, want := duelForTape(t, 1)
		tape := taped.Record()
		net.Run(10 * time.Second)
		_, peer, got := duelForTape(t, seed)
		err := peer.Rerun(tape)
		if (err == nil) != same || bytes.Equal(got.Save(nil), want.Save(nil)) != same || want.Frame() < 600 {
			t.Errorf("seed %d: frame %d of %d, and error %v", seed, got.Frame(), want.Frame(), err)
		}
	}
}
