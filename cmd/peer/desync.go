package main

import (
	"github.com/spf13/cobra"

	"github.com/tandem/tandem/internal/files"
	"github.com/tandem/tandem/internal/report"
)

func desyncCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "desync REPORT",
		Short: "Show where two peers' states differ",
		Long: `Show a desync report: the first frame that differed, the fields and bytes in which
the outvoted peer's state differs from the right one, and the inputs just before.
Fields are named if the game could describe its states, or if they are JSON.
Offsets are in hex, and count from the start of what the game saves.

A peer writes reports if its game names a folder for them. The exit code is 1 if
the file is damaged or of a newer format.`,
		Example: `  peer desync reports/20260301-181500-peer2-frame431-77310452.desync`,
		Args:    oneArg("the report's file"),
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := report.Read(files.Disk{}, args[0])
			if err != nil {
				return err
			}
			return show(cmd.OutOrStdout(), r.Diff(), asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the differences as one JSON object")
	return cmd
}
