package soak

import (
	"bytes"
	"fmt"
	"testing"
)

func TestSample(t *testing.T) {
	for seed := range uint64(10) {
		if err := Play(1000+seed, nil); err != nil {
			t.Errorf("%v\nreplay it with: go run ./bench soak --seeds 1 --first-seed %d --trace", err, 1000+seed)
		}
	}
}

func TestSampleOnTheRealDriver(t *testing.T) {
	for _, seed := range []uint64{0, 3} {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			var trace bytes.Buffer
			if err := PlayReal(seed, &trace); err != nil {
				t.Errorf("%s%v", &trace, err)
			}
		})
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	for seed := range uint64(6) {
		var first, second bytes.Buffer
		_, _ = Play(seed, &first), Play(seed, &second)
		if !bytes.Equal(first.Bytes(), second.Bytes()) || !bytes.Contains(first.Bytes(), []byte("FAULT")) {
			t.Errorf("seed %d gave\n%s\nand then\n%s", seed, &first, &second)
		}
	}
}
