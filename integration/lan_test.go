//go:build linux && !race

package integration

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pion/mdns/v2"
	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/net/ipv4"

	"github.com/tandem/tandem/integration/internal/lab"
)

// party is a LAN with no node. Each of its players has a machine of its own.
type party struct {
	t        *testing.T
	router   *lab.Router
	machines map[*sidecar]*lab.Host
}

func newParty(t *testing.T) *party {
	t.Helper()
	t.Parallel()
	return &party{t, lab.New(t).Router(lab.Config{}), map[*sidecar]*lab.Host{}}
}

func (p *party) player(flags ...string) *sidecar {
	p.t.Helper()
	on := p.router.Host()
	s := startSidecarOn(p.t, on, flags...)
	p.machines[s] = on
	return s
}

// awaitNewNode waits until all have been given one new invitation. It returns that, and the index of the player
// whose machine it names.
func (p *party) awaitNewNode(tb *table, old string) (invitation string, keeper int) {
	p.t.Helper()
	tb.untilEvent("code_changed")
	invitation = tb.players[0].newCode
	tb.untilEach("one invitation", func(s *sidecar) bool { return s.newCode == invitation })
	code, _, _ := strings.Cut(old, "@")
	keeper = slices.IndexFunc(tb.players, func(s *sidecar) bool {
		return strings.HasPrefix(invitation, code+"@"+p.machines[s].Addr4.String()+":")
	})
	if keeper < 0 {
		p.t.Fatalf("the invitation was %s, and is %s", old, invitation)
	}
	return invitation, keeper
}

// awaitList runs a table's games until a player finds just these rooms.
func (p *party) awaitList(tb *table, seeker *sidecar, want ...string) {
	p.t.Helper()
	var got []string
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		var page struct{ Rooms []struct{ Code string } }
		listed := make(chan error, 1)
		go func() { listed <- seeker.call("rooms", params{"game": game}, &page) }()
		tb.until("the list", func() bool { return len(listed) > 0 })
		if err := <-listed; err != nil {
			p.t.Fatal("rooms: ", err)
		}
		got = nil
		for _, room := range page.Rooms {
			got = append(got, room.Code)
		}
		if slices.Equal(got, want) {
			return
		}
	}
	p.t.Fatalf("found %q, want %q", got, want)
}

func TestLabPublicRoomsAreFoundOnALAN(t *testing.T) {
	p := newParty(t)
	host, guest := p.player(), p.player()
	tags := []string{"a", "b", "c", "d", "e", "f", "g", "h"}
	for i := range tags {
		tags[i] = strings.Repeat(tags[i], 32)
	}
	tb, invitation := open(t, host, params{"players": 2, "public": true, "title": "Zoë's room", "tags": tags})
	open(t, p.player(), params{"players": 2})
	p.player().must(t, "host", params{"game": "other/1", "players": 2, "public": true}, nil)
	p.awaitList(tb, guest, invitation)
	p.awaitList(tb, startSidecarOn(t, p.machines[host]), invitation)

	tb.join(guest, invitation)
	tb.play()
	stdout, stderr, _ := runOn(t, p.router.Host(), program(t, "peer", "rooms", "--game", game, "--tag", tags[7]))
	want := []string{invitation, "2/2", "playing", "no", strings.Join(tags, ","), "Zoë's", "room"}
	if _, row, _ := strings.Cut(stdout, "\n"); !slices.Equal(strings.Fields(row), want) {
		t.Errorf("peer rooms printed %q and %q", stdout, stderr)
	}

	// The node stays where it is, and the next host speaks for it.
	tb.until("the guest to be back from the pause", func() bool { return host.call("hand_over", params{"peer": 1}, nil) == nil })
	tb.untilEvent("host_changed")
	p.awaitList(tb, p.player(), invitation)
	host.must(t, "leave", nil, nil)
	guest.must(t, "leave", nil, nil)
	p.awaitList(&table{t: t}, guest)
}

// A program that has joined the mDNS group has its port, so one that leaves the port free announces nothing.
func TestLabOnlyAPublicRoomWithItsOwnNodeIsAnnounced(t *testing.T) {
	p := newParty(t)
	node := p.router.Host()
	startNodeOn(t, node)
	cases := map[string]struct {
		flags             []string
		public, announced bool
	}{
		"public":      {nil, true, true},
		"private":     {nil, false, false},
		"on loopback": {[]string{"--listen", "127.0.0.1:0"}, true, false},
		"at a node":   {[]string{"--rendezvous", nodeAt(node.Addr4)}, true, false},
	}
	hosts, found := map[string]*lab.Host{}, ""
	for name, c := range cases {
		host := p.player(c.flags...)
		_, invitation := open(t, host, params{"players": 2, "public": c.public})
		hosts[name] = p.machines[host]
		if c.announced {
			found = invitation
		}
	}
	p.awaitList(&table{t: t}, p.player(), found)
	for name, c := range cases {
		err := hosts[name].Do(func() error {
			socket, err := net.ListenUDP("udp4", &net.UDPAddr{Port: 5353})
			if err != nil {
				return err
			}
			return socket.Close()
		})
		if (err != nil) != c.announced {
			t.Errorf("%s: taking the mDNS port gave %v", name, err)
		}
	}
}

func TestLabAStrangersRoomsStayOnePageOfText(t *testing.T) {
	p := newParty(t)
	stranger := p.router.Host()
	options := []mdns.ServerOption{mdns.WithLocalNames("stranger.local"), mdns.WithLocalAddress(stranger.Addr4.AsSlice())}
	titles := append([]string{"\x1b[2J", "a\nb", "a\tb", "\u009b2J", "\u202eab", "\xff", strings.Repeat("x", 65)}, slices.Repeat([]string{"Fine"}, 60)...)
	for i, title := range titles {
		room := mdns.ServiceInstance{Instance: fmt.Sprint("room", i), Service: "_tandem._udp", Domain: "local", Port: 4000}
		for key, value := range map[string]string{
			"txtvers": "1", "game": game, "code": fmt.Sprintf("0000-0000-%04d", i+1), "title": title, "players": "1", "seats": "2",
		} {
			room.Text = append(room.Text, mdns.NewTXTString(key, value))
		}
		options = append(options, mdns.WithService(room))
	}
	var responder *mdns.Conn
	err := stranger.Do(func() error {
		socket, err := net.ListenUDP("udp4", &net.UDPAddr{Port: 5353})
		if err != nil {
			return err
		}
		responder, err = mdns.NewServer(ipv4.NewPacketConn(socket), nil, options...)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	defer responder.Close()

	seeker := p.router.Host()
	first, _, _ := runOn(t, seeker, program(t, "peer", "rooms", "--game", game))
	if strings.Count(first, " Fine\n") != 50 || strings.Count(first, "\n") != 52 || !strings.HasSuffix(first, "--after 0000-0000-0057\n") {
		t.Errorf("the first page is %q", first)
	}
	second, _, _ := runOn(t, seeker, program(t, "peer", "rooms", "--game", game, "--after", "0000-0000-0057"))
	if strings.Count(second, " Fine\n") != 10 || strings.Count(second, "\n") != 11 {
		t.Errorf("the second page is %q", second)
	}
}

// A cloud's machine has a private address, and yet anyone can send to it.
func TestLabAnAnnouncementStaysOnItsLAN(t *testing.T) {
	t.Parallel()
	internet := lab.New(t)
	p := &party{t, internet.Router(lab.Config{NAT: lab.OneToOne}), map[*sidecar]*lab.Host{}}
	host := p.player()
	tb, invitation := open(t, host, params{"players": 2, "public": true})
	p.awaitList(tb, p.player(), invitation)

	query, err := (&dnsmessage.Message{Questions: []dnsmessage.Question{
		{Name: dnsmessage.MustNewName("_tandem._udp.local."), Type: dnsmessage.TypePTR, Class: dnsmessage.ClassINET},
	}}).Pack()
	if err != nil {
		t.Fatal(err)
	}
	ask := func(from *lab.Host, at netip.Addr, wait time.Duration) error {
		return from.Do(func() error {
			socket, err := net.DialUDP("udp4", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(at, 5353)))
			if err != nil {
				return err
			}
			defer socket.Close()
			_, err = socket.Write(query)
			if err != nil {
				return err
			}
			_ = socket.SetDeadline(time.Now().Add(wait)) // it is open
			_, err = socket.Read(make([]byte, 1500))
			return err
		})
	}
	if err := ask(p.router.Host(), p.machines[host].Addr4, patience); err != nil {
		t.Error("a neighbour has no answer: ", err)
	}
	if err := ask(internet.Host(lab.IPv4), p.router.Public, time.Second); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("asking from the internet gave ", err)
	}
}

func TestLabARoomOutlivesTheNodeInItsHost(t *testing.T) {
	for name, depart := range map[string]func(tb *table, player int){
		"crash": (*table).kill,
		"leave": func(tb *table, player int) {
			tb.players[player].must(tb.t, "leave", nil, nil)
			tb.players = slices.Delete(tb.players, player, player+1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			p, public := newParty(t), name == "crash"
			tb, first := gather(t, params{"timeout_ms": 3000, "public": public}, p.player(), p.player(), p.player())
			invitation, keeper := first, 0
			for range 2 {
				depart(tb, keeper)
				invitation, keeper = p.awaitNewNode(tb, invitation)
				joiner := p.player()
				if public {
					p.awaitList(tb, joiner, invitation)
				}
				tb.join(joiner, invitation)
				tb.play()
			}
			offered := tb.players[0].confirmed + 90
			tb.untilEach("the joiner to hear of the node that it has", func(s *sidecar) bool { return s.confirmed > offered })
			if last := tb.players[len(tb.players)-1]; last.newCode != "" {
				t.Errorf("a joiner's invitation changed to %s", last.newCode)
			}
			err := p.player().call("join", params{"game": game, "code": first}, nil)
			if e, ok := errors.AsType[*callError](err); !ok || e.Data.Reason != "unreachable" {
				t.Errorf("the first invitation gave %v", err)
			}
		})
	}
}
