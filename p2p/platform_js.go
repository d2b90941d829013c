package p2p

import (
	"context"
	"crypto/ed25519"

	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/p2p/internal/browser"
	"github.com/tandem/tandem/p2p/internal/driver"
)

type usualNetwork = browser.Network

func loadIdentity(name string) (ed25519.PrivateKey, error) { return browser.LoadIdentity(name), nil }

// sameNode goes by the spelling alone, since a page cannot ask DNS.
func sameNode(_ context.Context, ours, theirs signalling.Address, _ bool) bool {
	same, _ := ours.SameNode(theirs)
	return same
}

func roomsOnLAN(context.Context, driver.Config, signalling.Query) (Page, error) {
	return Page{}, browser.ErrNoNode
}
