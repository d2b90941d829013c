package online

import (
	"context"
	"crypto/ed25519"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/p2p/internal/match"
)

func TestAKnockWaitsAWhileForTheHost(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	arrive := func(n Network) *endpoint {
		_, key, _ := ed25519.GenerateKey(nil)
		e := newEndpoint(match.Player{Key: key, Logger: slog.New(slog.DiscardHandler)})
		t.Cleanup(func() { _ = e.Close() })
		check(e.open(t.Context(), n))
		check(e.connect(t.Context(), false))
		return e
	}
	public, room, _ := ed25519.GenerateKey(nil)
	member := arrive(Network{Listen: "127.0.0.1:0"})
	check(member.client.Register(t.Context(), room, false))
	joiner := arrive(Network{Rendezvous: member.address.String()})
	if _, err := joiner.knock(t.Context(), code.Of(public)); !errors.Is(err, match.ErrUnreachable) || !strings.Contains(err.Error(), "its host") {
		t.Errorf("with no host: %v", err)
	}

	time.AfterFunc(knockGap, func() { _ = member.client.Register(context.Background(), room, true) })
	if door, err := joiner.knock(t.Context(), code.Of(public)); err != nil || door.ID != member.self {
		t.Errorf("with a host that comes back: %v, %v", door, err)
	}
}
