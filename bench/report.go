package main

import (
	"context"
	"encoding/json"
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"
)

// figure is one row of a report. Without a label it goes beside the one before.
type figure struct {
	key, label, format string
	value              float64
}

// reporting makes a command, which takes no arguments, print the figures of a measurement.
func reporting(cmd *cobra.Command, measure func(context.Context) ([]figure, error)) *cobra.Command {
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		figures, err := measure(cmd.Context())
		if err != nil {
			return err
		}
		return report(cmd, figures)
	}
	return cmd
}

func report(cmd *cobra.Command, figures []figure) error {
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
		object := map[string]float64{}
		for _, f := range figures {
			object[f.key] = f.value
		}
		return json.NewEncoder(cmd.OutOrStdout()).Encode(object)
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 3, ' ', 0)
	for i, f := range figures {
		end := "\n"
		if i+1 < len(figures) && figures[i+1].label == "" {
			end = ""
		}
		if _, err := fmt.Fprintf(table, "%s\t"+f.format+end, f.label, f.value); err != nil {
			return err
		}
	}
	return table.Flush()
}
