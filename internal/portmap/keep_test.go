package portmap

import (
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// script is a gateway that gives its answers in turn, and notes what happens when.
type script struct {
	start   time.Time
	answers []string // "" refuses
	notes   []string
	deaf    int // removals still to fail
}

func (s *script) note(what any) {
	s.notes = append(s.notes, fmt.Sprint(time.Since(s.start), " ", what))
}

func (s *script) forward(context.Context, uint16) (netip.AddrPort, time.Duration, error) {
	s.note("forward")
	public, err := netip.ParseAddrPort(s.answers[0])
	s.answers = s.answers[1:]
	return public, time.Minute, err
}

func (s *script) remove(ctx context.Context, _ uint16) error {
	if ctx.Err() == nil {
		s.note("remove")
	}
	s.deaf--
	if s.deaf >= 0 {
		return errNoAnswer
	}
	return nil
}

func offer(protocols ...protocol) func() ([]protocol, error) {
	return func() ([]protocol, error) { return protocols, nil }
}

// run keeps a mapping for half a minute. Each protocol is s, and the first is never answered.
func (s *script) run(t *testing.T, protocols int, want string) {
	synctest.Test(t, func(t *testing.T) {
		s.start = time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		all := []protocol{{find: func(context.Context) (gateway, error) { return nil, errNoAnswer }}}
		for range protocols - 1 {
			all = append(all, protocol{find: func(context.Context) (gateway, error) { return s, nil }})
		}
		keep(ctx, Config{Port: 7, Logger: slog.New(slog.DiscardHandler), Changed: func(netip.AddrPort) {}}, offer(all...))
		if got := strings.Join(s.notes, ", "); got != want {
			t.Error(got)
		}
	})
}

func TestTheNextProtocolIsTriedWhenOneFails(t *testing.T) {
	s := script{answers: []string{"", "0.0.0.0:7", "192.0.2.1:7", "192.0.2.1:7"}}
	s.run(t, 5, "0s forward, 0s remove, 0s forward, 0s remove, 0s forward, 20s forward, 30s remove")
}

func TestARemovalThatFailedIsTriedAgainAtTheEnd(t *testing.T) {
	s := script{answers: []string{"192.0.2.1:7", "", ""}, deaf: 2}
	s.run(t, 2, "0s forward, 20s forward, 20s remove, 25s forward, 25s remove, 30s remove")
}

func TestAMappingIsRenewedRestoredAndRemoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &script{start: time.Now(), answers: []string{"192.0.2.1:7", "192.0.2.1:7", "", "0.0.0.0:7", "192.0.2.2:7", "192.0.2.3:7"}}
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
		defer cancel()
		moved := make(chan struct{})
		time.AfterFunc(170*time.Second, func() { moved <- struct{}{} })
		keep(ctx, Config{Port: 7, Moved: moved, Logger: slog.New(slog.DiscardHandler), Changed: func(a netip.AddrPort) { s.note(a) }},
			offer(protocol{find: func(context.Context) (gateway, error) {
				if s.note("find"); len(s.notes) == 1 {
					return nil, errNoAnswer
				}
				return s, nil
			}}))
		const want = `0s find
1m0s find, 1m0s forward, 1m0s 192.0.2.1:7
1m20s forward
1m40s forward, 1m40s invalid AddrPort, 1m40s remove
1m45s find, 1m45s forward, 1m45s remove
2m45s find, 2m45s forward, 2m45s 192.0.2.2:7
2m50s invalid AddrPort, 2m50s remove, 2m50s find, 2m50s forward, 2m50s 192.0.2.3:7
3m0s invalid AddrPort, 3m0s remove`
		if got := strings.Join(s.notes, ", "); got != strings.ReplaceAll(want, "\n", ", ") {
			t.Error(got)
		}
	})
}
