package soak

import (
	"bytes"
	"testing"
)

func TestSample(t *testing.T) {
	for seed := range uint64(10) {
		if err := Play(1000+seed, nil); err != nil {
			t.Errorf("%v\nreplay it with: go run ./bench soak --seeds 1 --first-seed %d --trace", err, 1000+seed)
		}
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
