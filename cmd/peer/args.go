package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

// oneArg is cobra.ExactArgs(1), with errors that say what the argument is.
func oneArg(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) == 0:
			return fmt.Errorf("give %s", what)
		case len(args) > 1:
			return fmt.Errorf("give only %s, in quotes if it has spaces; there are %d arguments", what, len(args))
		}
		return nil
	}
}

// someArgs is cobra.MinimumNArgs(1), with an error that says what they are.
func someArgs(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error { return oneArg(what)(cmd, args[:min(len(args), 1)]) }
}
