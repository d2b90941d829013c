//go:build linux && !race

package integration

import (
	"errors"
	"slices"
	"strings"
	"testing"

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

func TestLabARoomOutlivesTheNodeInItsHost(t *testing.T) {
	for name, depart := range map[string]func(tb *table, player int){
		"crash": (*table).kill,
		"leave": func(tb *table, player int) {
			tb.players[player].must(tb.t, "leave", nil, nil)
			tb.players = slices.Delete(tb.players, player, player+1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newParty(t)
			tb, first := gather(t, params{"timeout_ms": 3000}, p.player(), p.player(), p.player())
			invitation, keeper := first, 0
			for range 2 {
				depart(tb, keeper)
				invitation, keeper = p.awaitNewNode(tb, invitation)
				tb.join(p.player(), invitation)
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
