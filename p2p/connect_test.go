package p2p_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/tandem/tandem/p2p"
)

func TestRelayOnlyTrustsOnlyItsOwnNode(t *testing.T) {
	hidden := loopback
	hidden.RelayOnly = true
	if _, err := p2p.Host(t.Context(), hidden, p2p.Rules{}); !errors.Is(err, p2p.ErrInvalid) || !strings.Contains(err.Error(), "invitation") {
		t.Errorf("hosting a node: %v", err)
	}
	invitation := mustEnter(t)(p2p.Host(t.Context(), loopback, p2p.Rules{})).Code()
	if _, err := p2p.Join(t.Context(), hidden, invitation); !errors.Is(err, p2p.ErrInvalid) || !strings.Contains(err.Error(), "trust") {
		t.Errorf("joining at another player's node: %v", err)
	}
	_, hidden.Rendezvous, _ = strings.Cut(invitation, "@")
	mustEnter(t)(p2p.Join(t.Context(), hidden, invitation))
}

func TestBadSTUNServersAreRefused(t *testing.T) {
	for want, servers := range map[string][]string{"HOST:PORT": {"127.0.0.1:x"}, "at most 4": make([]string, 5)} {
		options := loopback
		options.STUN = servers
		if _, err := p2p.Host(t.Context(), options, p2p.Rules{}); !errors.Is(err, p2p.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", servers, err)
		}
	}
}
