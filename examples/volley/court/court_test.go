package court_test

import (
	"testing"
	"time"

	"github.com/tandem/tandem/examples/volley/court"
	"github.com/tandem/tandem/lockstep/gametest"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestTwoBotsPlayAMatchToItsEnd(t *testing.T) {
	net := p2ptest.New(1, p2p.Conditions{Delay: 60 * time.Millisecond, Loss: 0.05})
	host := must(net.Host(p2ptest.Machine{}, p2p.Options{Game: court.Name, RunAhead: 2}, p2p.Rules{Players: 2}))
	guest := must(net.Join(p2ptest.Machine{}, p2p.Options{Game: court.Name}, host.Code()))
	var games [2]court.Game
	confirmed := map[court.Kind]int32{}
	for seat, peer := range []*p2ptest.Peer{host, guest} {
		game, pad := &games[seat], court.Pad{}
		input := func(int, int) []byte {
			court.Bot(&game.State, seat, &pad)
			return pad.Input()
		}
		peer.Play(game, input, func(tick p2p.Tick) {
			for _, e := range game.Effects.Update(tick) {
				if seat == 0 && e.Stage == p2p.EffectConfirmed {
					confirmed[e.What.Kind]++
				}
			}
		})
	}
	if !net.RunUntil(func() bool { return games[0].Winner() >= 0 }, 10*time.Minute) {
		t.Fatalf("nobody has won: %+v", games[0].State)
	}
	if err := guest.SendCommand(1, []byte("gg")); err != nil {
		t.Fatal(err)
	}
	net.Run(time.Second)
	points := games[0].Blobs[0].Score + games[0].Blobs[1].Score
	if games[1].Winner() != games[0].Winner() || confirmed[court.Point] != points || confirmed[court.Hit] < 2*points || string(games[0].Blobs[1].Says[:2]) != "gg" {
		t.Errorf("after the effects %v, one has %+v, and the other %+v", confirmed, games[0].State, games[1].State)
	}
}

func TestTheGameIsDeterministic(t *testing.T) {
	script := gametest.Script{
		New: func() p2p.Game { return &court.Game{} },
		Input: func(frame, seat int) []byte {
			return []byte{byte(frame / 31), byte(frame / (17 + seat)), byte(frame / 23)}
		},
	}
	if err := gametest.SelfTest(script); err != nil {
		t.Error(err)
	}
	for _, skipped := range gametest.CrossCheck(t, script) {
		t.Log(skipped)
	}
}
