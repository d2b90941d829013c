package lan

import (
	"net/netip"
	"reflect"
	"strings"
	"testing"

	"github.com/pion/mdns/v2"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/signalling"
)

// These tests open no socket. Those that do are in the lab.

var sample = Room{
	Listed: signalling.Listed{Code: 7, Advert: signalling.Advert{Title: "Zoë's = best", Tags: []string{"coop", "eu"}, Players: 1, Seats: 4, Playing: true, Password: true}},
	Game:   "pong/1", Node: netip.MustParseAddrPort("192.168.1.7:4000"),
}

func heard(r Room) mdns.ServiceEvent {
	return mdns.ServiceEvent{Addr: r.Node.Addr(), Instance: mdns.ServiceInstance{Service: service, Port: r.Node.Port(), Text: r.text()}}
}

func searching(q signalling.Query) *findings {
	return &findings{on: []network{{own: netip.MustParsePrefix("192.168.1.2/24")}}, game: sample.Game, query: q, rooms: map[code.Code]Room{}}
}

func TestARoomIsFoundAsItWasAnnounced(t *testing.T) {
	f := searching(signalling.Query{Tags: []string{"eu"}, Limit: 1})
	f.add(heard(sample))
	f.add(heard(sample))
	if rooms, more := f.page(); more || !reflect.DeepEqual(rooms, []Room{sample}) {
		t.Errorf("found %+v, and more: %v", rooms, more)
	}
}

func TestWhatAStrangerAnnouncesIsChecked(t *testing.T) {
	at := func(addr string) func(*mdns.ServiceEvent) {
		return func(e *mdns.ServiceEvent) { e.Addr = netip.MustParseAddr(addr) }
	}
	with := func(key, value string) func(*mdns.ServiceEvent) {
		return func(e *mdns.ServiceEvent) { e.Instance.Text = append(e.Instance.Text, mdns.NewTXTString(key, value)) }
	}
	for name, spoil := range map[string]func(*mdns.ServiceEvent){
		"on the internet": at("198.51.100.1"), "on another network": at("192.168.2.7"), "on loopback": at("127.0.0.1"),
		"broadcast": at("192.168.1.255"), "the network itself": at("192.168.1.0"), "multicast": at("224.0.0.251"), "IPv6": at("2001:db8::1"),
		"no port":         func(e *mdns.ServiceEvent) { e.Instance.Port = 0 },
		"another service": func(e *mdns.ServiceEvent) { e.Instance.Service = "_ipp._tcp" },
		"another game":    with("game", "pong/2"), "a later version": with("txtvers", "2"), "without the tag": with("tag1", "us"),
		"escapes": with("title", "\x1b[2J"), "a long title": with("title", strings.Repeat("x", 65)), "a bad tag": with("tag2", "a\nb"),
		"overfull": with("players", "5"), "no number": with("seats", "four"), "a code with a node": with("code", "0000-0000-0007@elsewhere"),
	} {
		f, e := searching(signalling.Query{Tags: []string{"eu"}, Limit: 1}), heard(sample)
		spoil(&e)
		f.add(e)
		if len(f.rooms) != 0 {
			t.Errorf("%s: found %+v", name, f.rooms)
		}
	}
}

func TestOnlyOnePageOfManyRoomsIsKept(t *testing.T) {
	f, room := searching(signalling.Query{After: 10, Limit: 2}), sample
	for room.Code = 1000; room.Code > 0; room.Code-- {
		f.add(heard(room))
	}
	if rooms, more := f.page(); len(f.rooms) != 3 || !more || len(rooms) != 2 || rooms[0].Code != 11 || rooms[1].Code != 12 {
		t.Errorf("kept %d rooms; the page is %+v, and more: %v", len(f.rooms), rooms, more)
	}
}

func FuzzText(f *testing.F) {
	f.Add("txtvers=1\ngame=pong/1\ncode=0000-0000-0007\ntitle=Ours\nplayers=1\nseats=2\ntag3=eu\nplaying")
	f.Fuzz(func(t *testing.T, lines string) {
		var text []mdns.TXTEntry
		for line := range strings.SplitSeq(lines, "\n") {
			key, value, _ := strings.Cut(line, "=")
			text = append(text, mdns.NewTXTString(key, value))
		}
		room, ok := parse(text)
		if again, _ := parse(room.text()); ok && !reflect.DeepEqual(again, room) {
			t.Errorf("%+v came back as %+v", room, again)
		}
	})
}
