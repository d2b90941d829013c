package soak

import (
	"bytes"
	"testing"
)

func TestSample(t *testing.T) {
	for seed := range uint64(25) {
		if err := Play(seed, nil); err != nil {
			t.Errorf("%v\nreplay it with: go run ./bench soak --seeds 1 --first-seed %d --trace", err, seed)
		}
	}
}

func TestRareSchedules(t *testing.T) {
	for seed, what := range map[uint64]string{
		47:   "two guests' dials cross, and each keeps the connection that the other has given up",
		2022: "a host loses its role before it has heard from a member that it admitted",
		5452: "a parent ends just after its handoff, and its child was no part of the taker's draft",
		6283: "both halves of a split admit one joiner, which sends entities to both",
		6316: "a joiner gets a state that is ahead of its roster, and is then left alone",
	} {
		if err := Play(seed, nil); err != nil {
			t.Errorf("%s: %v", what, err)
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
