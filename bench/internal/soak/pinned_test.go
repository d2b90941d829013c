// Elsewhere Go fuses multiplies and adds, which moves the clocks by a hair.

//go:build amd64 && !amd64.v3

package soak

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

const pinned, pinnedSeeds = "testdata/traces", 300

var (
	all    = flag.Bool("all-traces", false, "check every pinned trace, and not only the first 25")
	update = flag.Bool("update-traces", false, "pin the traces anew, after a change of behaviour that is meant")
)

// A change that is meant to leave behaviour alone leaves these alone.
func TestPinnedTraces(t *testing.T) {
	text, _ := os.ReadFile(pinned) // every trace differs from a missing file's
	got := make([]string, 25)
	if *all || *update {
		got = make([]string, pinnedSeeds)
	}
	t.Run("seed", func(t *testing.T) {
		for seed := range got {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				trace := sha256.New()
				err := Play(uint64(seed), trace)
				got[seed] = fmt.Sprintf("%03d %.8x\n", seed, trace.Sum(nil))
				if err != nil || !*update && !strings.Contains(string(text), got[seed]) {
					t.Errorf("the trace has changed, or failed: %v\nsee it with: go run ./bench soak --seeds 1 --first-seed %d --trace", err, seed)
				}
			})
		}
	})
	if *update {
		if err := os.WriteFile(pinned, []byte(strings.Join(got, "")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
