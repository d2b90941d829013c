package p2p_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

func ExampleRoom_SendDatagram() {
	network := p2ptest.New(1, p2p.Conditions{Delay: 20 * time.Millisecond})
	options := p2p.Options{Game: "voice/1"}
	host, err := network.Host(p2ptest.Machine{}, options, p2p.Rules{Players: 3})
	if err != nil {
		log.Fatal(err)
	}
	guest, err := network.Join(p2ptest.Machine{}, options, host.Code())
	if err != nil {
		log.Fatal(err)
	}
	if err := guest.SendDatagram(0, []byte("hello")); err != nil {
		log.Fatal(err)
	}
	network.Run(time.Second)
	peer, data, err := host.ReceiveDatagram(context.Background())
	fmt.Println(peer, string(data), err)
	// Output: 1 hello <nil>
}

// unread empties a player's queue, by sender.
func (p *player) unread() map[int][][]byte {
	done, cancel := context.WithCancel(context.Background())
	cancel()
	got := map[int][][]byte{}
	for {
		peer, data, err := p.ReceiveDatagram(done)
		if err != nil {
			return got
		}
		got[peer] = append(got[peer], data)
	}
}

func (tb *table) sendDatagrams(from *player, to, count int, data []byte) {
	tb.t.Helper()
	for range count {
		if err := from.SendDatagram(to, data); err != nil {
			tb.t.Fatal(err)
		}
	}
}

func TestDatagramsReachOnlyTheirPeerAndWaitForNoTick(t *testing.T) {
	tb := newTable(t, 1, clean, p2p.Rules{Players: 3, TickRate: 10})
	tb.Run(2 * time.Second)
	for _, size := range []int{0, 1, p2p.MaxDatagram} {
		data := bytes.Repeat([]byte{7}, size)
		for _, to := range []int{2, 1, 99, -1} { // only the first is another member
			tb.sendDatagrams(tb.players[1], to, 1, data)
		}
		tb.Run(clean.Delay + ms)
		if got := tb.players[2].unread(); len(got) != 1 || len(got[1]) != 1 || !bytes.Equal(got[1][0], data) {
			t.Errorf("of %d bytes came %v", size, got)
		}
	}
	if len(tb.players[0].unread())+len(tb.players[1].unread()) > 0 {
		t.Error("a datagram went astray")
	}
	if err := tb.players[1].SendDatagram(2, make([]byte, p2p.MaxDatagram+1)); !errors.Is(err, p2p.ErrInvalid) {
		t.Errorf("too many bytes gave %v", err)
	}
}

func TestUnreadDatagramsAreBounded(t *testing.T) {
	tb := newTable(t, 1, clean, p2p.Rules{Players: 10, TickRate: 10})
	for range 2 { // reading makes room again
		for _, p := range tb.players[1:] {
			for range 6 {
				tb.sendDatagrams(p, 0, 100, []byte{1})
				tb.Run(100 * ms)
			}
		}
		got := tb.players[0].unread()
		for peer := 1; peer <= 8; peer++ {
			if len(got[peer]) != 512 {
				t.Errorf("%d datagrams of peer %d have waited", len(got[peer]), peer)
			}
		}
		if len(got[9]) != 0 {
			t.Errorf("%d datagrams have waited beyond the room's bound", len(got[9]))
		}
	}
}

func TestCloseEndsTheWaitForADatagram(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		room := mustEnter(t)(p2p.Local(options, p2p.Rules{}))
		errs := make(chan error)
		for range 2 {
			go func() {
				_, _, err := room.ReceiveDatagram(t.Context())
				errs <- err
			}()
		}
		synctest.Wait()
		if err := errors.Join(room.SendDatagram(1, nil), room.Close()); err != nil {
			t.Fatal(err)
		}
		for _, err := range []error{<-errs, <-errs, room.SendDatagram(1, nil)} {
			if !errors.Is(err, p2p.ErrClosed) {
				t.Errorf("got %v", err)
			}
		}
	})
}
