package guides

import (
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

func TestTugOnATrain(t *testing.T) {
	network := p2ptest.New(1, p2p.Conditions{Delay: 20 * time.Millisecond, Loss: 0.02})
	options := p2p.Options{Game: "tug/1"}
	host, err := network.Host(p2ptest.Machine{}, options, p2p.Rules{Players: 2})
	if err != nil {
		t.Fatal(err)
	}
	guest, err := network.Join(p2ptest.Machine{NAT: p2ptest.Symmetric}, options, host.Code())
	if err != nil {
		t.Fatal(err)
	}
	guest.Uplink().Set(p2p.PhoneOnTrain())
	guest.Downlink().Set(p2p.PhoneOnTrain())

	confirmed := 0
	pull := func(_, n int) []byte { return []byte{byte(n / 10)} }
	host.Play(&tug{}, pull, nil)
	guest.Play(&tug{}, pull, func(tick p2p.Tick) {
		confirmed = tick.Confirmed
		for _, event := range tick.Events {
			if event.Type == p2p.Desync || event.Type == p2p.Left {
				t.Errorf("%+v", event)
			}
		}
	})
	network.Run(time.Minute) // of virtual time
	if confirmed < 40*60 {
		t.Errorf("only %d frames were played", confirmed)
	}
}
