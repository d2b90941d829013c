package main

import (
	"errors"
	"testing"

	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/p2p"
)

func TestATunnelShowsItsCredential(t *testing.T) {
	node, err := rendezvous.Listen(rendezvous.NodeConfig{Listen: "127.0.0.1:0", Admit: func(a rendezvous.Applicant) error {
		if a.Credential != "sesame" {
			return signalling.ErrNotAdmitted
		}
		return nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { node.Close() })
	settings := []string{"--rendezvous", node.Addr().String(), "--listen", "127.0.0.1:0", "--credential", "sesame"}
	_, host := running(t, tunnelHostCommand(), append(settings, "--port", "7777")...)
	awaitLine(t, host, `^\w{4}(-\w{4}){4}$`)
}

func TestATunnelTakesAPassword(t *testing.T) {
	_, host := running(t, tunnelHostCommand(), "--listen", "127.0.0.1:0", "--port", "7777", "--password", "sesame")
	code := awaitLine(t, host, `^\S+@\S+$`)
	join := tunnelJoinCommand()
	join.SetArgs([]string{code, "--password", "barley"})
	join.SilenceErrors, join.SilenceUsage = true, true
	if err := join.ExecuteContext(t.Context()); !errors.Is(err, p2p.ErrPassword) {
		t.Errorf("with the wrong one: %v", err)
	}
	_, guest := running(t, tunnelJoinCommand(), code, "--password", "sesame")
	awaitLine(t, guest, `^127\.0\.0\.1:\d+$`)
}
