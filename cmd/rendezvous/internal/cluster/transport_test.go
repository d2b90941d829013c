package cluster

import (
	"bytes"
	"context"
	"io"
	"net"
	"testing"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/tandem/tandem/internal/signalling"
)

// The messages end in 0xff, which as a length of padding is more than they have.
func TestAMessageWithADamagedVersionIsDropped(t *testing.T) {
	t.Parallel()
	a := start(t, 1, Config{})
	b := start(t, 2, joining(a))
	b.sees(t, a)

	// What b sends to the tap goes on to a, with its version changed.
	m := b.settings([32]byte{})
	m.BindPort = 0
	tap, err := listen(m)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = tap.Shutdown() }()
	to := &memberlist.Node{Addr: net.IPv4(127, 0, 0, 1), Port: uint16(m.BindPort)}
	if err := b.list.SendBestEffort(to, []byte{0xff, 20: 0xff}); err != nil {
		t.Fatal(err)
	}
	datagram := (<-tap.PacketCh()).Buf
	datagram[0] = 0
	if _, err := tap.WriteTo(datagram, a.Addr().String()); err != nil {
		t.Fatal(err)
	}

	if err := b.list.SendReliable(to, []byte{0xff, 20: 0xff}); err != nil {
		t.Fatal(err)
	}
	in := <-tap.StreamCh()
	defer in.Close()
	stream, _ := io.ReadAll(in)
	stream[versionInStream] = 0
	out, err := tap.DialTimeout(a.Addr().String(), patience)
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	_ = out.SetDeadline(time.Now().Add(patience))
	if _, err := out.Write(stream); err != nil {
		t.Fatal(err)
	}
	_, _ = io.ReadAll(out) // until a has dealt with it

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	answered := false
	b.Ask(ctx, []byte("?"), func(_ signalling.Address, answer []byte) bool {
		answered = bytes.Equal(answer, []byte("?"))
		return true
	})
	if !answered {
		t.Error("the node no longer answers")
	}
}
