package gametest

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/tandem/tandem/internal/fields"
)

// These variables tell a test that it runs for another, on one of the processors.
const (
	answerVariable = "GAMETEST_ANSWER" // the file to write
	wantedVariable = "GAMETEST_WANTED" // the index of the state to write there, or allSums
)

const (
	allSums = -1
	sumSize = 8
)

// CrossCheck plays a script here, and under the arithmetic of amd64, amd64 without FMA, GOAMD64=v3 and arm64. For each
// that differs it fails the test, and names the first state and its fields.
//
// It builds the calling package's tests for each processor, and runs the calling test there as far as this call. So call it
// once in a test or subtest, in the package's folder. On Linux another architecture needs qemu-user.
//
// A processor that cannot be tried is skipped, and the reason is printed. Fail the test if any are returned
// where all should be at hand, as in CI. It fails by itself if all were skipped.
func CrossCheck(t testing.TB, script Script) (skipped []string) {
	t.Helper()
	if err := script.check(); err != nil {
		t.Fatal(err)
	}
	if file := os.Getenv(answerVariable); file != "" {
		if err := script.answer(file); err != nil {
			t.Fatal(err)
		}
		t.SkipNow()
	}
	if _, again := checking.LoadOrStore(t, true); again {
		t.Fatal("CrossCheck was called twice in one test; give each script a subtest")
	}
	t.Cleanup(func() { checking.Delete(t) })
	sums, err := script.sums()
	if err != nil {
		t.Fatal(err)
	}
	c := crossCheck{script: script, sums: sums, test: t.Name(), folder: t.TempDir()}
	for _, p := range processors {
		switch err := c.try(t.Context(), p); {
		case errors.Is(err, errUnavailable):
			skipped = append(skipped, p.name)
			fmt.Fprintf(os.Stderr, "%s: SKIPPED %s: %v\n", t.Name(), p.name, err) // t.Log would show only with -v
		case err != nil:
			t.Errorf("%s: %v", p.name, err)
		default:
			t.Logf("%s: all %d states are the same", p.name, len(sums)/sumSize)
		}
	}
	if len(skipped) == len(processors) {
		t.Error("no processor could be tried")
	}
	return skipped
}

// checking has the running tests that have called CrossCheck. A second call would be answered by the first.
var checking sync.Map

// crossCheck is the side that asks.
type crossCheck struct {
	script Script
	sums   []byte // of this process
	test   string
	folder string
}

func (c crossCheck) try(ctx context.Context, p processor) error {
	command, err := p.build(ctx, filepath.Join(c.folder, p.goarch+p.goamd64+".exe"))
	if err != nil {
		return err
	}
	command = append(command, "-test.run=^"+strings.ReplaceAll(regexp.QuoteMeta(c.test), "/", "$/^")+"$", "-test.timeout=10m")
	ask := func(wanted int) ([]byte, error) {
		file := filepath.Join(c.folder, p.name+strconv.Itoa(wanted))
		if err := p.run(ctx, command, answerVariable+"="+file, wantedVariable+"="+strconv.Itoa(wanted)); err != nil {
			return nil, err
		}
		answer, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("the test did not reach CrossCheck there: %w", err)
		}
		return answer, nil
	}
	sums, err := ask(allSums)
	switch {
	case err != nil || string(sums) == string(c.sums):
		return err
	case len(sums) != len(c.sums):
		return fmt.Errorf("the script has %d states there, and %d here", len(sums)/sumSize, len(c.sums)/sumSize)
	}
	index := fields.FirstByte(sums, c.sums) / sumSize
	theirs, err := ask(index)
	if err != nil {
		return err
	}
	return c.difference(index, theirs)
}

// difference describes how their state differs from ours.
func (c crossCheck) difference(index int, theirs []byte) error {
	at, ours, err := c.script.state(index)
	if err != nil {
		return err
	}
	state := fmt.Sprint("state ", at.frame)
	if c.script.Recording != "" {
		state += fmt.Sprint(" of match ", at.match)
	}
	if xxhash.Sum64(ours) != binary.BigEndian.Uint64(c.sums[index*sumSize:]) {
		return fmt.Errorf("%s differs even between two runs on this machine; start with SelfTest", state)
	}
	where := fmt.Sprint("at byte ", fields.FirstByte(theirs, ours))
	if named, _ := fields.Between(c.script.New(), theirs, ours); len(named) > 0 { // that game is not used again
		where = "in " + fields.List(named)
	}
	return fmt.Errorf("%s is the first to differ from this machine's, %s; look for floats in the step before it (see docs/determinism.md)", state, where)
}

// answer is the side that is asked.
func (s *Script) answer(file string) error {
	var answer []byte
	wanted, err := strconv.Atoi(os.Getenv(wantedVariable))
	switch {
	case err != nil:
	case wanted == allSums:
		answer, err = s.sums()
	default:
		_, answer, err = s.state(wanted)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(file, answer, 0o600)
}

// sums returns a hash of each state. A game's own checksum might leave out what differs.
func (s *Script) sums() (sums []byte, err error) {
	var state []byte
	game := s.New()
	err = s.play(game, func(position) bool {
		state = game.Save(state[:0])
		sums = binary.BigEndian.AppendUint64(sums, xxhash.Sum64(state))
		return true
	})
	return sums, err
}

// state returns the state that has this index among the sums.
func (s *Script) state(index int) (at position, state []byte, err error) {
	game := s.New()
	err = s.play(game, func(p position) bool {
		at = p
		index--
		return index >= 0
	})
	return at, game.Save(nil), err
}
