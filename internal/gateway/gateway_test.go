package gateway

import (
	"bytes"
	"encoding/hex"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pion/dtls/v3"
	"github.com/pion/stun/v2"

	"github.com/tandem/tandem/internal/rtc"
	"github.com/tandem/tandem/internal/wire"
)

// What a browser sends in SCTP, without its checksums: INIT, COOKIE ECHO, and the message "ping".
var initChunk, cookieEcho, ping = sctpPacket("010000140000004d001000000001000100000001"), sctpPacket("0a00000800000001"),
	sctpPacket("0007001400000001000000000000003570696e67")

func sctpPacket(chunk string) []byte {
	b, _ := hex.DecodeString("138813880000000100000000" + chunk)
	return b
}

type sendFunc func(wire.Addr, []byte)

func (f sendFunc) Send(to wire.Addr, datagram []byte) { f(to, datagram) }

// rig is a gateway that echoes each message, and the browsers' ends of its network.
type rig struct {
	*Gateway
	browsers sync.Map // by address
	sent     atomic.Int64
}

func newRig(t testing.TB, limits wire.ConnLimits, expects func(netip.Addr) bool) *rig {
	r := new(rig)
	r.Gateway = New(Config{
		Limits: limits, Expects: expects, Deliver: func(from wire.Addr, datagram []byte) { r.Send(from, datagram) },
		Out: sendFunc(func(to wire.Addr, datagram []byte) {
			r.sent.Add(int64(len(datagram)))
			if end, ok := r.browsers.Load(to); ok {
				end.(*recordConn).arrive(datagram)
			}
		}),
	})
	t.Cleanup(r.Close)
	return r
}

func address(host, port int) wire.Addr {
	return wire.Addr{AddrPort: netip.AddrPortFrom(netip.AddrFrom4([4]byte{198, 51, byte(host >> 8), byte(host)}), uint16(port))}
}

// dial returns a browser's DTLS, before its handshake.
func dial(t testing.TB, from wire.Addr, out sendFunc) (*dtls.Conn, *recordConn) {
	end := newRecordConn(from, out)
	conn, err := dtls.ClientWithOptions(end, end.remote, dtls.WithInsecureSkipVerify(true), dtls.WithSRTPProtectionProfiles(dtls.SRTP_AEAD_AES_128_GCM))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn, end
}

func (r *rig) connect(t *testing.T, from wire.Addr) *dtls.Conn {
	conn, end := dial(t, from, func(from wire.Addr, datagram []byte) { r.Receive(from, datagram) })
	r.browsers.Store(from, end)
	_, _ = conn.Write(initChunk)
	_, _ = conn.Write(cookieEcho)
	synctest.Wait()
	return conn
}

func echoes(conn *dtls.Conn) bool {
	_, _ = conn.Write(ping)
	_ = conn.SetReadDeadline(time.Now().Add(time.Second))
	for buf := make([]byte, maxRecord); ; {
		n, err := conn.Read(buf)
		if err != nil || bytes.HasSuffix(buf[:n], []byte("ping")) {
			return err == nil
		}
	}
}

func clientHello(t testing.TB) []byte {
	first := make(chan []byte, 8)
	conn, _ := dial(t, address(1, 1), func(_ wire.Addr, datagram []byte) { first <- bytes.Clone(datagram) })
	go func() { _ = conn.Handshake() }()
	defer conn.Close()
	return <-first
}

func check(username string, padding int) []byte {
	return stun.MustBuild(stun.BindingRequest, stun.NewUsername(username), stun.RawAttribute{Type: stun.AttrPadding, Value: make([]byte, padding)}).Raw
}

var roomy = wire.ConnLimits{Conns: 100, PerSource: 100}

func TestAChannelCarriesDatagramsUntilItFallsSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, from := newRig(t, roomy, nil), address(1, 1)
		conn := r.connect(t, from)
		time.Sleep(idleLimit - time.Second)
		// Anyone can send a fatal alert without encryption, or a record that does not decrypt.
		r.Receive(from, []byte{21, 0xfe, 0xfd, 0, 0, 0, 0, 0, 0, 1, 0, 0, 2, 2, 40})
		r.Receive(from, append([]byte{23, 0xfe, 0xfd, 0, 1, 0, 0, 0, 0, 1, 0, 0, 40}, make([]byte, 40)...))
		if !echoes(conn) || r.Send(address(1, 2), []byte("x")) {
			t.Fatal("the channel does not echo, or has taken another address's datagram")
		}
		time.Sleep(idleLimit + time.Second)
		synctest.Wait()
		if r.Channels()+len(r.channels)+r.counter.Sources() > 0 || r.Send(from, []byte("x")) {
			t.Error("it is still there")
		}
	})
}

func TestChannelsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, wire.ConnLimits{Conns: 3, PerSource: 2}, nil)
		first := r.connect(t, address(1, 1))
		for i, c := range []struct {
			host int
			in   bool
		}{{1, true}, {1, false}, {2, true}, {3, false}} {
			if echoes(r.connect(t, address(c.host, 2+i))) != c.in {
				t.Errorf("%+v is wrong", c)
			}
		}
		_ = first.Close()
		synctest.Wait()
		if !echoes(r.connect(t, address(3, 9))) {
			t.Error("a closed channel has kept its place")
		}
	})
}

func TestForgedHandshakesCostLittleAndExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, hello := newRig(t, wire.ConnLimits{Conns: 2, PerSource: 1}, nil), clientHello(t)
		earlier := r.connect(t, address(1, 1))
		r.sent.Store(0)
		const forged = maxHandshakes + 100
		for host := range forged {
			r.Receive(address(2+host, 1), hello)
		}
		synctest.Wait()
		if len(r.channels) != 1+maxHandshakes || r.Send(address(forged, 1), []byte("x")) {
			t.Errorf("there are %d handshakes and channels, or a handshake diverts datagrams", len(r.channels))
		}
		time.Sleep(handshakePatience + time.Second)
		synctest.Wait()
		if len(r.channels) != 1 || len(r.handshakes) > 0 || r.sent.Load() > int64(forged*len(hello)) {
			t.Errorf("%d are left, and %d bytes have been sent for %d", len(r.channels), r.sent.Load(), forged*len(hello))
		}
		if !echoes(earlier) || !echoes(r.connect(t, address(forged, 2))) {
			t.Error("the flood has kept a browser out")
		}
	})
}

func TestOnlyAnExpectedPageIsAnswered(t *testing.T) {
	friend := address(1, 1)
	r := newRig(t, roomy, func(ip netip.Addr) bool { return ip == friend.AddrPort.Addr() })
	for name, c := range map[string]struct {
		from            wire.Addr
		datagram        []byte
		taken, answered bool
	}{
		"a check":              {friend, check(rtc.LitePrefix+":abcd", 40), true, true},
		"one that is short":    {friend, check(rtc.LitePrefix+":abcd", 0), true, false},
		"a stranger's":         {address(2, 1), check(rtc.LitePrefix+":abcd", 40), true, false},
		"a stranger's hello":   {address(2, 1), clientHello(t), true, false},
		"another agent's":      {friend, check("other:tandem:", 40), false, false},
		"a plain STUN request": {friend, stun.MustBuild(stun.BindingRequest).Raw, false, false},
		"one of our own":       {friend, []byte{wire.KindSealed, 1}, false, false},
	} {
		r.sent.Store(0)
		if taken := r.Receive(c.from, c.datagram); taken != c.taken || (r.sent.Load() > 0) != c.answered || r.find(c.from) != nil {
			t.Errorf("%s: taken is %v, and %d bytes are sent", name, taken, r.sent.Load())
		}
	}
}

func FuzzReceive(f *testing.F) {
	f.Add(check(rtc.LitePrefix+":abcd", 40), []byte{})
	f.Add(clientHello(f), clientHello(f))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, roomy, nil)
			r.Receive(address(1, 1), first)
			r.Receive(address(1, 1), second)
			time.Sleep(handshakePatience + time.Second)
			synctest.Wait()
			if len(r.channels) > 0 || r.sent.Load() > int64(len(first)+len(second)) {
				t.Errorf("%d channels are left, and %d bytes have been sent for %d", len(r.channels), r.sent.Load(), len(first)+len(second))
			}
		})
	})
}
