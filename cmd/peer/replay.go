package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/cmd/internal/arena"
	"github.com/tandem/tandem/cmd/peer/internal/demo"
	"github.com/tandem/tandem/internal/files"
	"github.com/tandem/tandem/internal/replay"
)

func replayCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "replay FILE",
		Short: "Describe a replay, and verify one of the demo",
		Long: `Describe a replay of any game: its rules, components, matches and players. One that
was made by "peer demo --record" is also played, and every checksum in it compared.

The exit code is 1 if a checksum differs, or if the file is damaged or of a newer
format. A file that a crash cut short counts up to the cut.`,
		Example: `  peer demo --record match.replay
  peer replay match.replay`,
		Args: oneArg("the replay's file"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runReplay(cmd.Context(), args[0], asJSON, cmd.OutOrStdout())
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the description as one JSON object")
	return cmd
}

type replayFindings struct {
	replay.Summary
	// Verified is nil if there is nothing that this program can play.
	Verified *bool  `json:"verified"`
	Error    string `json:"error,omitempty"`
}

func runReplay(ctx context.Context, file string, asJSON bool, stdout io.Writer) error {
	reader, err := replay.Open(files.Disk{}, file)
	if err != nil {
		return err
	}
	defer reader.Close()
	found := replayFindings{Summary: reader.Summary}
	if found.Game == arena.Name && slices.ContainsFunc(found.Matches, func(m replay.Match) bool { return m.Checksums > 0 }) {
		err = demo.Verify(ctx, file)
		if errors.Is(err, demo.ErrMismatch) {
			found.Error = err.Error()
		} else if err != nil {
			return err
		}
		found.Verified = new(err == nil)
	}
	return errors.Join(err, show(stdout, found, asJSON))
}

func (f replayFindings) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Game %.200q, recorded by peer %d at %s, format %d\n", f.Game, f.Peer, f.Recorded.Format(time.RFC3339), f.Version)
	window := fmt.Sprint("window ", f.Rules.Window)
	if f.Rules.NoRollback {
		window = "no rollback"
	}
	fmt.Fprintf(&b, "Seats %d, tick rate %d, %s, topology %s\n", f.Rules.Players, f.Rules.TickRate, window, f.Rules.Topology)
	for _, c := range f.Schema {
		fmt.Fprintf(&b, "Component %.64q\n", c.Name)
	}
	if f.SceneCount > 0 {
		fmt.Fprintf(&b, "%d scenes of entities, events and messages\n", f.SceneCount)
	}
	b.WriteString("\n")
	checksums := 0
	for _, m := range f.Matches {
		describeMatch(&b, m, f.Rules.TickRate)
		checksums += m.Checksums
	}
	if f.Cut {
		b.WriteString("The file was cut short, or is still being written. It plays up to the cut.\n")
	}
	switch {
	case len(f.Matches) == 0:
		b.WriteString("No match was recorded.\n")
	case checksums == 0:
		b.WriteString("Not verified: it has no checksum.\n")
	case f.Verified == nil:
		fmt.Fprintf(&b, "Not verified: this program can play only %q.\n", arena.Name)
	case *f.Verified:
		fmt.Fprintf(&b, "Verified: all %d checksums are reproduced.\n", checksums)
	}
	return b.String()
}

func describeMatch(b *strings.Builder, m replay.Match, tickRate int) {
	length, end := time.Duration(m.Steps)*time.Second/time.Duration(tickRate), "not finished"
	if m.Finished {
		end = "finished"
	}
	fmt.Fprintf(b, "Match %d: frames %d to %d, %v, %s\n", m.Number, m.First, m.Last, length.Round(100*time.Millisecond), end)
	fmt.Fprintf(b, "  seed %d, %d bytes of settings, %d checksums\n", m.Seed, len(m.Settings), m.Checksums)
	if m.Reloads > 0 {
		fmt.Fprintf(b, "  states taken from other peers on the way: %d\n", m.Reloads)
	}
	for _, p := range m.Players {
		fmt.Fprintf(b, "  seat %d: peer %d", p.Seat, p.Peer)
		if p.Name != "" {
			fmt.Fprintf(b, ", %q", p.Name)
		}
		b.WriteString("\n")
	}
	b.WriteString("\n")
}
