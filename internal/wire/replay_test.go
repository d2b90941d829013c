package wire

import (
	"math/rand/v2"
	"testing"
)

func TestWindowAgainstASet(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var w ReplayWindow
	var next uint64
	seen := map[uint64]bool{}
	for range 200_000 {
		reach := []int64{4, 200, 2 * windowSize}[rng.IntN(3)]
		n := uint64(max(0, int64(next)+rng.Int64N(reach+reach/2)-reach))
		wantFresh := !seen[n] && n+windowSize >= next
		if fresh, newest := w.Add(n); fresh != wantFresh || newest != (n >= next) {
			t.Fatalf("add(%d) before %d = %v, %v", n, next, fresh, newest)
		}
		seen[n], next = true, max(next, n+1)
	}
}
