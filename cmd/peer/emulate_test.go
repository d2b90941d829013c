package main

import (
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/config"
	"github.com/tandem/tandem/p2p"
)

func TestFlagsAdjustANamedLink(t *testing.T) {
	cmd := new(cobra.Command)
	config.ServeFlags(cmd.Flags())
	if err := cmd.ParseFlags([]string{"--emulate-link=train", "--emulate-rtt=10ms", "--emulate-rate=64kB", "--emulate-queue=1s"}); err != nil {
		t.Fatal(err)
	}
	want := p2p.PhoneOnTrain()
	want.Delay, want.Rate, want.Queue = want.Delay+10*time.Millisecond, 64_000, time.Second
	err := withOptions(cmd, func(o p2p.Options) error {
		if o.Emulate != want {
			t.Errorf("got %+v", o.Emulate)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
