package main

import (
	"fmt"
	"log/slog"
	"net/netip"

	"github.com/tandem/tandem/config"
	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
)

// announcement starts with an address that a peer accepts as it stands. No one
// can dial "every address", so loopback stands in for it.
func announcement(addr netip.AddrPort, id wire.Identity, public string) string {
	at := func(host string) signalling.Address {
		return signalling.Address{Host: host, Port: addr.Port(), Identity: id}
	}
	local := addr.Addr().String()
	everywhere := addr.Addr().IsUnspecified()
	if everywhere {
		local = "127.0.0.1"
	}
	text := fmt.Sprintf("listening on %s\n", at(local))
	switch {
	case public != "":
		text += fmt.Sprintf("Give players this:\n  %s/%s\n", public, id)
	case everywhere:
		text += fmt.Sprintf("and on every other address of this machine. Give players this, with its name or public IP for HOST:\n"+
			"  %s\n", at("HOST"))
	}
	return text
}

// logStart shows which rules of admission are in force.
func logStart(logger *slog.Logger, settings config.Node, node *rendezvous.Node) {
	a := settings.Admit
	logger.Info("serving", "listen", node.Addr().String(), "identity", node.Identity().String(),
		"games", a.Games, "tunnels", a.Tunnels, "access_keys", len(a.Keys), "tokens", a.TokenSecret+a.TokenKey != "")
	if a.Doubt != "" {
		logger.Warn("this node serves everyone; set admit.keys to close it, or admit.everyone if that is meant", "cause", a.Doubt)
	}
}
