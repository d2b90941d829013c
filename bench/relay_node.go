package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/internal/rendezvous"
)

// relayNodeCommand is the node that cmd/rendezvous runs, with its default limits. It answers each
// line with its address and its count of allocations, which cannot be seen from outside.
func relayNodeCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "node PROFILE",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			node, err := rendezvous.Listen(rendezvous.NodeConfig{Listen: "127.0.0.1:0"})
			if err != nil {
				return err
			}
			defer node.Close()
			if args[0] != "" {
				file, err := os.Create(args[0])
				if err != nil {
					return err
				}
				defer file.Close()
				if err := pprof.StartCPUProfile(file); err != nil {
					return err
				}
				defer pprof.StopCPUProfile()
			}
			var memory runtime.MemStats
			for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
				runtime.ReadMemStats(&memory)
				fmt.Println(node.Addr(), memory.Mallocs)
			}
			return nil
		},
	}
}
