package p2p_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

func TestWhatTheNodeKnowsOfACodeGetsNobodyIn(t *testing.T) {
	tb := &table{Network: p2ptest.New(1, clean), t: t}
	host := tb.host(p2ptest.Machine{}, options, p2p.Rules{Players: 4, MinPlayers: 1})
	guest := tb.join(p2ptest.Machine{}, options)
	watching, old := options, host.Code()
	watching.Spectate = true
	tryAll := func(code string) {
		t.Helper()
		for _, o := range []p2p.Options{options, watching} {
			_, err := tb.Join(p2ptest.Machine{}, o, code[:14])
			wantError(t, err, p2p.ErrBadCode, "last two groups")
			_, err = tb.Join(p2ptest.Machine{}, o, code[:14]+"-0000-0000")
			wantError(t, err, p2p.ErrNoRoom, "last two groups")
		}
	}
	tryAll(old)
	wantError(t, host.NewCode(), nil)
	tb.Run(3 * time.Second)
	wantError(t, host.Close(), nil)
	tb.Run(3 * time.Second)
	tryAll(guest.Code())
	_, err := tb.Join(p2ptest.Machine{}, options, guest.Code()[:14]+old[14:])
	wantError(t, err, p2p.ErrNoRoom)
	tb.untilPlaying(tb.seat(tb.Join(p2ptest.Machine{}, options, "Code: `"+guest.Code()+"`.")))
}

func TestOneStrangersGuessesLockNoFriendOut(t *testing.T) {
	tb := &table{Network: p2ptest.New(1, clean), t: t}
	o := options
	o.Password = "sesame"
	host := tb.host(p2ptest.Machine{}, o, p2p.Rules{Public: true})
	// A real node gives one address fewer tries than these.
	for range 200 {
		_, err := tb.Join(p2ptest.Machine{}, p2p.Options{Game: o.Game, Password: "barley"}, host.Code())
		wantError(t, err, p2p.ErrPassword, "right one")
	}
	tb.join(p2ptest.Machine{}, o)
}

func TestACredentialMayEndInANewLineAndAMissingOneIsNamed(t *testing.T) {
	o, _ := atNode(t, rendezvous.NodeConfig{Admit: func(a rendezvous.Applicant) error {
		if a.Credential != "sesame" {
			return signalling.ErrNotAdmitted
		}
		return nil
	}})
	if _, err := p2p.Host(patient(t), o, p2p.Rules{}); !errors.Is(err, p2p.ErrNotAdmitted) || !strings.Contains(err.Error(), "has no credential") {
		t.Errorf("without a credential: %v", err)
	}
	o.Credential = "sesame\r\n"
	hosted(t, o, p2p.Rules{})
}

func TestAnInvitationToOurOwnNodeKeepsItsCredential(t *testing.T) {
	o, node := atNode(t, rendezvous.NodeConfig{Admit: func(a rendezvous.Applicant) error {
		if a.Credential != "sesame" {
			return signalling.ErrNotAdmitted
		}
		return nil
	}})
	pin, port := "/"+node.Identity().String(), node.Addr().Port()
	o.Rendezvous, o.Credential = fmt.Sprint("localhost:", port, pin), "sesame"
	code := hosted(t, o, p2p.Rules{Players: 8}).Code()
	for _, spelling := range []string{"localhost:%d", "LocalHost.:%d", "127.0.0.1:%d", "[::ffff:127.0.0.1]:%d", "127.0.0.2:%d" + pin} {
		if got := mustEnter(t)(p2p.Join(patient(t), o, code+"@"+fmt.Sprintf(spelling, port))).Code(); got != code {
			t.Errorf("%s: the code is %s", spelling, got)
		}
	}
}

// listener keeps the events of a room over sockets.
type listener struct {
	*p2p.Room
	t      *testing.T
	events []string
}

func (l *listener) await(want string) {
	l.t.Helper()
	for ctx := patient(l.t); !slices.Contains(l.events, want); {
		if err := l.Wait(ctx); err != nil {
			l.t.Fatalf("no %q in %q: %v", want, l.events, err)
		}
		tick, err := l.Advance(nil)
		wantError(l.t, err, nil)
		for _, e := range tick.Events {
			l.events = append(l.events, fmt.Sprint(e.Type, " ", e.Reason))
		}
	}
	l.events = nil
}

func TestTheGameHearsOfTheNodesRefusalsAndCanGiveAFreshToken(t *testing.T) {
	var expired atomic.Bool
	o, node := atNode(t, rendezvous.NodeConfig{
		Admit: func(a rendezvous.Applicant) error {
			if a.Credential == "fresh" || a.Credential == "brief" && !expired.Swap(true) {
				return nil
			}
			return signalling.ErrNotAdmitted
		},
		Expiry: func(credential string) (never time.Time) {
			if credential == "brief" {
				return time.Now().Add(time.Second)
			}
			return never
		},
	})
	o.Credential = "brief"
	host := &listener{Room: hosted(t, o, p2p.Rules{NoRollback: true}), t: t}
	host.await("node_refused token_expired")
	wantError(t, host.SetCredential("wrong"), nil)
	host.await("node_refused not_admitted")
	wantError(t, host.SetCredential("fresh"), nil)
	host.await("node_restored admitted")
	o.Credential = "fresh"
	mustEnter(t)(p2p.Join(patient(t), o, host.Code()))

	node.Ration(true)
	host.await("node_refused relay_budget")
	node.Ration(false)
	host.await("node_restored relay_budget")
}

func TestASpectatorOfAPublicRoomFollowsItToANewCode(t *testing.T) {
	o, node := atNode(t, rendezvous.NodeConfig{})
	host := &listener{Room: hosted(t, o, p2p.Rules{NoRollback: true, Public: true}), t: t}
	o.Spectate = true
	watcher := &listener{Room: mustEnter(t)(p2p.Join(patient(t), o, host.Code())), t: t}
	wantError(t, host.NewCode(), nil)
	watcher.await("code_changed ")
	time.Sleep(2 * time.Second)
	wantError(t, host.SetSettings([]byte("map")), nil)
	for !bytes.Equal(watcher.Lobby().Settings, []byte("map")) {
		watcher.await("lobby ")
	}
	if s := node.Stats(); s.Members != 1 || s.Joiners != 1 || watcher.Code() != host.Code() || watcher.Stats().Peers[0].Path != p2p.Relay {
		t.Errorf("the node has %+v, and the spectator %+v", s, watcher.Stats())
	}
}

func TestARejoinedRoomStillNamesTheNodeOfItsInvitation(t *testing.T) {
	host := &listener{Room: hosted(t, loopback, p2p.Rules{NoRollback: true, MinPlayers: 1, Timeout: time.Second}), t: t}
	guest := mustEnter(t)(p2p.Join(patient(t), loopback, host.Code()))
	wantError(t, guest.Suspend(), nil)
	host.await("left timeout")
	waking := guest.BeginWake(patient(t))
	var woken *p2p.Room
	for woken == nil {
		wantError(t, host.Wait(patient(t)), nil)
		_, err := host.Advance(nil)
		wantError(t, err, nil)
		woken, err = waking.Poll()
		if err != nil {
			t.Fatal(err)
		}
	}
	defer woken.Close()
	if woken == guest || woken.Code() != host.Code() {
		t.Errorf("it has rejoined: %v. Its code is %s, and the host's %s", woken != guest, woken.Code(), host.Code())
	}
}
