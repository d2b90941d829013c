package main

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/cmd/internal/arena"
	"github.com/tandem/tandem/cmd/peer/internal/demo"
	"github.com/tandem/tandem/internal/files"
	"github.com/tandem/tandem/internal/report"
	"github.com/tandem/tandem/p2p"
)

func execute(t *testing.T, cmd *cobra.Command, args ...string) (string, error) {
	t.Helper()
	var out strings.Builder
	cmd.SetArgs(args)
	cmd.SetOut(&out)
	cmd.SetErr(io.Discard)
	cmd.SilenceUsage = true
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

func TestADemosReplayVerifies(t *testing.T) {
	file := filepath.Join(t.TempDir(), "demo.replay")
	if _, err := execute(t, demoCommand(), "--seconds", "1", "--loss", "10%", "--record", file); err != nil {
		t.Fatal(err)
	}
	if _, err := execute(t, demoCommand(), "--record", file); !errors.Is(err, fs.ErrExist) {
		t.Errorf("recording over it: %v", err)
	}
	out, err := execute(t, replayCommand(), file, "--json")
	var found replayFindings
	if err := errors.Join(err, json.Unmarshal([]byte(out), &found)); err != nil {
		t.Fatal(err)
	}
	if found.Verified == nil || !*found.Verified || found.Cut || found.Matches[0].Checksums < 30 || len(found.Matches[0].Players) != 2 {
		t.Error(out)
	}
}

// cheat is an arena whose rules are not quite the arena's.
type cheat struct{ *arena.Game }

func (c cheat) Step(step p2p.Step) {
	if c.Game.Step(step); step.Frame == 20 {
		c.Fighters[0].Score++
	}
}

func recordCheat(t *testing.T, options p2p.Options) string {
	options.Record = filepath.Join(t.TempDir(), "cheat.replay")
	synctest.Test(t, func(t *testing.T) {
		room, err := p2p.Local(options, p2p.Rules{})
		if err != nil {
			t.Fatal(err)
		}
		game := cheat{arena.New(1)}
		for tick := (p2p.Tick{}); err == nil && tick.Frame < 30 && room.Wait(t.Context()) == nil; {
			tick, err = room.Advance(game, nil)
		}
		if err := errors.Join(err, room.Close()); err != nil {
			t.Fatal(err)
		}
	})
	return options.Record
}

func TestAReplaysEntitiesAreListed(t *testing.T) {
	out, err := execute(t, replayCommand(), "../../internal/replay/testdata/v2.replay")
	for _, want := range []string{"format 2", `Component "cargo"`, "scenes of entities"} {
		if err != nil || !strings.Contains(out, want) {
			t.Errorf("no %q in %s: %v", want, out, err)
		}
	}
}

func TestAReplayThatDoesNotReproduceFails(t *testing.T) {
	out, err := execute(t, replayCommand(), recordCheat(t, p2p.Options{Game: arena.Name}), "--json")
	if !errors.Is(err, demo.ErrMismatch) || !strings.Contains(err.Error(), "state 21 ") || !strings.Contains(out, `"verified":false`) {
		t.Errorf("got %v and %s", err, out)
	}
}

func TestTextFromAFileStaysText(t *testing.T) {
	const name = "a\x1b[2J\u009b\u202e\x7f"
	reportFile, err := (&report.Report{Facts: report.Facts{Game: name}}).Write(files.Disk{}, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for file, command := range map[string]func() *cobra.Command{
		recordCheat(t, p2p.Options{Game: name, Players: []p2p.Player{{Name: name}}}): replayCommand,
		reportFile: desyncCommand,
	} {
		text, err1 := execute(t, command(), file)
		object, err2 := execute(t, command(), file, "--json")
		var found struct{ Game string }
		if err := errors.Join(err1, err2, json.Unmarshal([]byte(object), &found)); err != nil {
			t.Fatal(err)
		}
		if strings.ContainsAny(text+object, "\x1b\u009b\u202e\x7f") || found.Game != name || !strings.Contains(text, `a\x1b[2J`) {
			t.Errorf("got %q and %q", text, object)
		}
	}
}
