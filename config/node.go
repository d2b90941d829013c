package config

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"
)

// Node is the configuration of the rendezvous command.
type Node struct {
	Listen   string // HOST:PORT
	Key      string // a file, never empty
	LogLevel slog.Level
}

func (n *Node) settings() table {
	return table{
		{"listen", "listen", node, ":7654", into(&n.Listen, listenAddress),
			"the local `HOST:PORT` to listen on; without HOST, every address"},
		{"key", "key", node, "", file{&n.Key},
			"`FILE` with the node's key, created if need be; without one, tandem/node.key in the user's configuration folder"},
		logLevelSetting(&n.LogLevel),
	}
}

// NodeFlags adds the flags of rendezvous.
func NodeFlags(flags *pflag.FlagSet) { new(Node).settings().addFlags(flags, node) }

// LoadNode reads a node's settings, given flags from NodeFlags that have been
// parsed. Its errors wrap ErrInvalid.
func LoadNode(flags *pflag.FlagSet) (Node, error) {
	var n Node
	if err := n.settings().load(flags); err != nil {
		return Node{}, err
	}
	if n.Key == "" {
		dir, err := os.UserConfigDir()
		if err != nil {
			return Node{}, fmt.Errorf("%w: nowhere to keep the node's key (%w); give --key FILE or %s",
				ErrInvalid, err, variable("key"))
		}
		n.Key = filepath.Join(dir, "tandem", "node.key")
	}
	return n, nil
}
