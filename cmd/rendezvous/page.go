package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"

	"github.com/tandem/tandem/cmd/internal/site"
	"github.com/tandem/tandem/config"
	"github.com/tandem/tandem/internal/signalling"
)

// servePage serves the arena's page if the settings ask for it, and returns a line that announces it.
func servePage(ctx context.Context, settings config.Node, nodePort uint16, logger *slog.Logger) (line string, stop func(), err error) {
	if settings.Page == "" {
		return "", func() {}, nil
	}
	node := site.Node{Port: nodePort}
	if settings.PublicAddress != "" {
		public, _ := signalling.ParseAddress(settings.PublicAddress) // package config has checked it
		node = site.Node{Host: public.Host, Port: public.Port}
		if strings.Contains(node.Host, ":") {
			node.Host = "[" + node.Host + "]"
		}
	}
	server, err := site.Listen(ctx, cmp.Or(settings.PageListen, config.DefaultPageListen), settings.Page, node, logger)
	if err != nil {
		return "", nil, err
	}
	host := strings.Trim(node.Host, "[]")
	switch listen := server.Addr().Addr().Unmap(); {
	case !listen.IsUnspecified():
		host = listen.String()
	case host == "":
		host = "HOST"
	}
	address := net.JoinHostPort(host, strconv.Itoa(int(server.Addr().Port())))
	return fmt.Sprintf("Play the arena in a browser:\n  http://%s/\n", address), server.Close, nil
}
