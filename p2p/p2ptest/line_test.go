package p2ptest_test

import (
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

func TestADownloadQueuesOnlyOneLineOfANamedLink(t *testing.T) {
	for _, c := range []p2p.Conditions{p2p.DSL(), p2p.HotelWiFi(), p2p.Phone(), p2p.PhoneOnTrain()} {
		n := p2ptest.New(1, c)
		peer, err := n.Host(p2ptest.Machine{}, p2p.Options{Game: "g"}, p2p.Rules{})
		if err != nil {
			t.Fatal(err)
		}
		download := peer.Downlink().Download()
		var up, down time.Duration
		for range 100 {
			n.Run(time.Second)
			up, down = up+peer.Uplink().Queue()/100, down+peer.Downlink().Queue()/100
		}
		if rate := download.Bytes() / 100; rate < c.Rate*7/10 || rate > c.Rate*11/10 || down < c.Queue/2 || up > c.Queue/10 {
			t.Errorf("%+v: %d bytes a second, and queues of %v up and %v down", c, rate, up, down)
		}
	}
}
