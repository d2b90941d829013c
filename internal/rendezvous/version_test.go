package rendezvous

import (
	"errors"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/stream"
	"github.com/tandem/tandem/internal/wire"
)

const (
	rawKnock, rawHello, rawQuery = 3, 5, 9

	laterWelcome = "\x01\x06" + `{"versions":[1,2],"motto":{"en":"hello"}}`
	laterPage    = "\x01\x0a" + `{"rooms":[{"code":5,"players":1,"seats":2,"region":"eu"}],"total":1}`
)

func TestALaterNodeServesUs(t *testing.T) {
	node := scriptedNode(t, func(request []byte) string {
		return map[byte]string{rawHello: laterWelcome, rawQuery: laterPage, rawKnock: "\x01\x00region_closed"}[request[1]]
	})
	p := newPeer(t, node, 1, newKey()).connect(t)
	if _, err := p.client.Knock(soon(t), 5); signalling.Reason(err) != "refused" || !strings.Contains(err.Error(), `"region_closed"`) {
		t.Errorf("an unknown refusal: %v", err)
	}
	if page, err := p.client.List(soon(t), signalling.Query{Limit: 1}); err != nil || len(page.Rooms) != 1 || page.Rooms[0].Seats != 2 {
		t.Errorf("got %+v, %v", page, err)
	}
}

func TestAHelloRefusedForAnUnknownReasonLeavesNoAnswerBehind(t *testing.T) {
	var open atomic.Bool
	var answers atomic.Int32
	node := scriptedNode(t, func(request []byte) string {
		if request[1] == rawHello && answers.Add(1) > 1 {
			open.Store(true)
			return laterWelcome
		} else if open.Load() {
			return laterPage
		}
		return "\x01\x00maintenance"
	})
	p := newPeer(t, node, 1, newKey()).connect(t)
	if _, err := p.client.List(soon(t), signalling.Query{Limit: 1}); err == nil || !strings.Contains(err.Error(), "maintenance") {
		t.Errorf("at first: %v", err)
	}
	if _, err := p.client.List(soon(t), signalling.Query{Limit: 1}); err != nil {
		t.Errorf("afterwards: %v", err)
	}
}

func TestWithNoVersionInCommonBothAreNamed(t *testing.T) {
	node := fakeNode(t, []byte("\x01\x06"+`{"versions":[2,3]}`))
	err := newPeer(t, node, 1, newKey()).connect(t).register(t, newKey(), true)
	if !errors.Is(err, signalling.ErrVersion) || !strings.Contains(err.Error(), "node speaks versions 2, 3 of the rendezvous protocol, and this program version 1") {
		t.Error(err)
	}
}

func TestWeServeALaterPeer(t *testing.T) {
	n := startNode(t, NodeConfig{})
	p := newPeer(t, n.Addr(), 1, newKey())
	const ours = "\x01\x06" + `{"versions":[1]}`
	for _, talk := range [][][2]string{
		{
			{"\x01\x05" + `{"versions":[1,2],"game":"g","region":{"near":"eu"}}`, ours},
			{"\x01\x63anything", "\x01\x00unknown_request"},
			{"\x01\x09" + `{"limit":1,"order":"ping"}`, "\x01\x0a" + `{"rooms":null}`},
		},
		{{"\x01\x05" + `{"versions":[2]}`, ours}, {"\x02\x01anything", "\x01\x00protocol_version"}},
	} {
		conn := must(p.streams.Dial(soon(t), wire.Node, n.Identity()))
		for _, turn := range talk {
			check(t, conn.Write([]byte(turn[0])))
			if got, err := conn.Read(); string(got) != turn[1] {
				t.Errorf("%q was answered by %q, %v", turn[0], got, err)
			}
		}
		conn.Close()
	}
}

// scriptedNode answers each request as it is told.
func scriptedNode(t *testing.T, answer func(request []byte) string) netip.AddrPort {
	return standIn(t, func(conn *stream.Conn) {
		for request, err := conn.Read(); err == nil; request, err = conn.Read() {
			_ = conn.Write([]byte(answer(request)))
		}
	})
}
