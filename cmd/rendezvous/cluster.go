package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/tandem/tandem/cmd/rendezvous/internal/cluster"
	"github.com/tandem/tandem/config"
	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/internal/signalling"
)

// membership is a node's place in its cluster. A lone node's is empty.
type membership struct{ cluster *cluster.Cluster }

// joinCluster returns once it has met those of the other nodes that are up.
func joinCluster(ctx context.Context, settings config.Node, node *rendezvous.Node, logger *slog.Logger) (membership, error) {
	if settings.ClusterListen == "" {
		if len(settings.ClusterJoin) > 0 || settings.ClusterAdvertise != "" {
			return membership{}, fmt.Errorf("%w: a node of a cluster needs --cluster-listen, such as :7946", config.ErrInvalid)
		}
		return membership{}, nil
	}
	c, err := clusterConfig(ctx, settings, node.Addr())
	if err != nil {
		return membership{}, err
	}
	c.Self.Identity = node.Identity()
	c.Answer = node.Answer
	c.Logger = logger
	joined, err := cluster.Start(c)
	if errors.Is(err, cluster.ErrKey) {
		return membership{}, fmt.Errorf("%w: %w, and give it as TANDEM_CLUSTER_KEY or --cluster-key", config.ErrInvalid, err)
	} else if err != nil {
		return membership{}, fmt.Errorf("%w (--cluster-listen chooses the address)", err)
	}
	node.Join(joined)
	select {
	case <-joined.Met():
	case <-ctx.Done():
	}
	logger.Info("in a cluster", "gossip", joined.Addr(), "others", len(joined.Siblings()))
	return membership{joined}, nil
}

// clusterConfig works out the addresses, given the one on which the node serves peers.
func clusterConfig(ctx context.Context, settings config.Node, serving netip.AddrPort) (c cluster.Config, err error) {
	if settings.PublicAddress == "" && serving.Addr().IsUnspecified() {
		return c, fmt.Errorf("%w: the other nodes must send players to this one, which listens on every address; say where players reach it with --public-address HOST:PORT",
			config.ErrInvalid)
	}
	c.Self, err = signalling.ParseAddress(cmp.Or(settings.PublicAddress, serving.String()))
	if err != nil {
		return c, err
	}
	own, err := ownAddress(ctx, "--cluster-listen", settings.ClusterListen)
	if err != nil {
		return c, err
	}
	listen, err := net.ResolveUDPAddr("udp", own)
	if err != nil {
		return c, fmt.Errorf("%w: --cluster-listen: %w", config.ErrInvalid, err)
	}
	c.Key = settings.ClusterKey
	c.Listen = netip.AddrPortFrom(cmp.Or(listen.AddrPort().Addr().Unmap(), netip.IPv4Unspecified()), listen.AddrPort().Port())
	for _, seed := range settings.ClusterJoin {
		c.Join = append(c.Join, withPort(seed, c.Listen.Port()))
	}
	c.Advertise = c.Listen
	if settings.ClusterAdvertise == "" && !c.Listen.Addr().IsUnspecified() {
		return c, nil
	}
	own, err = ownAddress(ctx, "--cluster-advertise", withPort(cmp.Or(settings.ClusterAdvertise, c.Self.Host), c.Listen.Port()))
	if err != nil {
		return c, err
	}
	c.Advertise, err = netip.ParseAddrPort(own)
	return c, err
}

func withPort(address string, port uint16) string {
	if _, _, err := net.SplitHostPort(address); err == nil {
		return address
	}
	return net.JoinHostPort(strings.Trim(address, "[]"), strconv.Itoa(int(port)))
}

// drain comes before Node.Drain, or the others would send back the rooms that it sends away.
func (m membership) drain() {
	if m.cluster != nil {
		m.cluster.Drain()
	}
}

// leave comes before Node.Close, so that no peer is sent to a node that has stopped.
func (m membership) leave() error {
	if m.cluster == nil {
		return nil
	}
	return m.cluster.Leave()
}
