// Bench measures Tandem on fixed workloads: go run ./bench NAME.
package main

import (
	"os"

	"github.com/spf13/cobra"
)

func main() {
	root := &cobra.Command{Use: "bench", Short: "Measure Tandem on fixed workloads", SilenceUsage: true}
	root.PersistentFlags().Bool("json", false, "print one JSON object instead of a table")
	root.AddCommand(
		rollbackCommand(), statesCommand(), linksCommand(), crowdCommand(), uploadsCommand(), dayCommand(), soakCommand(),
		cubesCommand(), entitiesCommand(), handoffCommand(), predictionCommand(), sidecarCommand(), rendezvousCommand(), relayCommand(),
	)
	if root.Execute() != nil {
		os.Exit(1)
	}
}
