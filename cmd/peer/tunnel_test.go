package main

import (
	"testing"

	"github.com/tandem/tandem/internal/rendezvous"
)

func TestATunnelShowsItsCredential(t *testing.T) {
	node, err := rendezvous.Listen(rendezvous.NodeConfig{Listen: "127.0.0.1:0", Admit: func(a rendezvous.Applicant) error {
		if a.Credential != "sesame" {
			return rendezvous.ErrNotAdmitted
		}
		return nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { node.Close() })
	settings := []string{"--rendezvous", node.Addr().String(), "--listen", "127.0.0.1:0", "--credential", "sesame"}
	_, host := running(t, tunnelHostCommand(), append(settings, "--port", "7777")...)
	awaitLine(t, host, `^\w{4}-\w{4}-\w{4}$`)
}
