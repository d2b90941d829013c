// Peer is one player's end of a match: a side-car for games in any language,
// and a demo that needs no game at all.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/cmd/internal/cli"
)

const settingsHelp = `Settings come from flags, then from TANDEM_* variables, then from the --config
file.`

func main() {
	root := &cobra.Command{
		Use:   "peer",
		Short: "Peer-to-peer netcode for games",
		Long: `Tandem's peer finds other players by a room code, connects to them, and keeps a
game in step with theirs by rollback.

Try "peer demo" first: it needs no set-up, and stays on this machine. A game in
any language starts "peer serve --stdio" and talks JSON-RPC to it.`,
		Example: `  peer demo --players 4 --rtt 100ms --loss 5%
  peer play
  peer serve --stdio --rendezvous 192.168.1.20:7654
  peer doctor --rendezvous 192.168.1.20:7654`,
	}
	root.AddCommand(demoCommand(), playCommand(), serveCommand(), tunnelCommand(), doctorCommand(), roomsCommand(), replayCommand(), desyncCommand())
	os.Exit(cli.Run(root))
}
