//go:build !js

package p2p

import (
	"context"
	"crypto/ed25519"

	"github.com/tandem/tandem/internal/keyfile"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/p2p/internal/driver"
	"github.com/tandem/tandem/p2p/internal/native"
)

type usualNetwork = native.Network

func loadIdentity(file string) (ed25519.PrivateKey, error) { return keyfile.Load(file) }

func sameNode(ctx context.Context, ours, theirs signalling.Address, lookUp bool) bool {
	return native.SameNode(ctx, ours, theirs, lookUp)
}

func roomsOnLAN(ctx context.Context, c driver.Config, query signalling.Query) (Page, error) {
	rooms, more, err := native.SearchLAN(ctx, c, query)
	var page Page
	for _, r := range rooms {
		page.add(r.Listed, r.Node.String(), more)
	}
	return page, err
}
