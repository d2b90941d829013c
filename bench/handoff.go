package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

// handoffLink has a round trip of 100 ms. Each packet's delay is out by up to 20 ms either way.
var handoffLink = p2p.Conditions{Delay: 50 * time.Millisecond, Jitter: 20 * time.Millisecond, Loss: 0.05}

func handoffCommand() *cobra.Command {
	var handoffs int
	var seed uint64
	cmd := reporting(&cobra.Command{
		Use:   "handoff",
		Short: "What a third peer draws while a moving body changes hands",
	}, func(context.Context) ([]figure, error) {
		if handoffs < 1 {
			return nil, errors.New("--handoffs must be 1 or more")
		}
		return measureHandoff(seed, handoffs)
	})
	cmd.Flags().IntVar(&handoffs, "handoffs", 10_000, "how many times the body changes hands")
	cmd.Flags().Uint64Var(&seed, "seed", 1, "of the network")
	return cmd
}

func measureHandoff(seed uint64, handoffs int) ([]figure, error) {
	enough := func(r *orbitRun) bool { return r.handoffs >= handoffs }
	dual, err := runOrbit(seed, (*passer).request, enough)
	if err != nil {
		return nil, err
	}
	kept, err1 := runOrbit(seed, nil, func(r *orbitRun) bool { return r.frames >= dual.frames })
	snatched, err2 := runOrbit(seed, (*passer).snatch, enough)
	swarm, err3 := medianOf(seed, moveSwarm)
	guest, err4 := medianOf(seed, func(seed uint64) (time.Duration, error) { return orphanSwarm(seed, 1) })
	host, err5 := medianOf(seed, func(seed uint64) (time.Duration, error) { return orphanSwarm(seed, 0) })
	if err := errors.Join(err1, err2, err3, err4, err5); err != nil {
		return nil, err
	}
	ms := func(d time.Duration) float64 { return d.Seconds() * 1000 }
	return []figure{
		{"handoffs", "Handoffs", "%.0f", float64(dual.handoffs)},
		{"frames", "Frames drawn", "%.0f", float64(dual.frames)},
		{"missing_frames", "Missing or repeated frames", "%.0f", float64(dual.missing)},
		{"backward_frames", "Frames that go backwards", "%.0f", float64(dual.backward)},
		{"error_ticks", "Largest error, in a tick's travel", "%.2f", dual.worst},
		{"error_ratio", "  over that without handoffs", "%.2f", dual.worst / kept.worst},
		{"jolt_ticks", "Largest jolt between two frames", "%.2f", dual.jolt},
		{"jolt_ratio", "  over that without handoffs", "%.2f", dual.jolt / kept.jolt},
		{"baseline_missing_frames", "Immediate switch: missing or repeated", "%.0f", float64(snatched.missing)},
		{"baseline_backward_frames", "Immediate switch: backwards", "%.0f", float64(snatched.backward)},
		{"baseline_error_ratio", "Immediate switch: error ratio", "%.2f", snatched.worst / kept.worst},
		{"baseline_jolt_ratio", "Immediate switch: jolt ratio", "%.2f", snatched.jolt / kept.jolt},
		{"grant_ms", "From request to grant, median", "%.0f ms", ms(median(dual.grants))},
		{"swarm_ms", "1,000 entities change hands", "%.0f ms", ms(swarm)},
		{"orphans_ms", "100 orphans of a guest move again", "%.0f ms", ms(guest)},
		{"host_orphans_ms", "100 orphans of the host move again", "%.0f ms", ms(host)},
	}, nil
}

func medianOf(first uint64, run func(seed uint64) (time.Duration, error)) (_ time.Duration, err error) {
	var times [9]time.Duration
	for i := 0; i < len(times) && err == nil; i++ {
		times[i], err = run(first + uint64(i))
	}
	return median(times[:]), err
}

// newSwarm gives one of four peers so many satellites, which fly on whoever owns them.
func newSwarm(seed uint64, link p2p.Conditions, owner, count int) (s *stage, swarm []replica.Entity, err error) {
	// A thousand that all move take more than the default budget, whoever owns them.
	s, err = newStage(seed, link, 4, p2p.Options{Schema: orbitSchema, Replication: replica.Options{Budget: 1 << 20}})
	for i := 0; i < count && err == nil; i++ {
		var e replica.Entity
		e, err = s.peers[owner].Owners().Spawn(replica.Spawn{}, handoff.Terms{Policy: handoff.Free, Orphan: handoff.Adopt})
		if err == nil {
			swarm = append(swarm, e)
			err = satellites.Set(s.peers[owner].World(), e, satellite{Phase: uint8(i % orbitTicks)})
		}
	}
	if err != nil {
		return nil, nil, err
	}
	for i, p := range s.peers {
		s.games[i] = func(p2p.Tick) (err error) {
			for _, e := range swarm {
				err = errors.Join(err, fly(p.World(), e))
			}
			return err
		}
	}
	s.Run(2 * time.Second)
	return s, swarm, s.err
}

// moveSwarm times one request for all, until every peer follows the new owner.
func moveSwarm(seed uint64) (time.Duration, error) {
	s, swarm, err := newSwarm(seed, handoffLink, 1, 1000)
	if err != nil {
		return 0, err
	}
	s.err = s.peers[2].Owners().Request(swarm...)
	return s.until(time.Minute, func() bool {
		for _, p := range s.peers {
			for _, e := range swarm {
				if status, _ := p.Owners().Status(e); status.Owner != 2 || status.State != "" {
					return false
				}
			}
		}
		return true
	})
}

// orphanSwarm times an owner's death, until every survivor has new values of all that it owned.
func orphanSwarm(seed uint64, owner int) (time.Duration, error) {
	s, swarm, err := newSwarm(seed, p2p.Conditions{Delay: 25 * time.Millisecond}, owner, 100)
	if err != nil {
		return 0, err
	}
	s.peers[owner].Kill()
	return s.until(time.Minute, func() bool {
		for _, p := range slices.Delete(slices.Clone(s.peers), owner, owner+1) {
			for _, e := range swarm {
				status, _ := p.Owners().Status(e)
				if info, _ := p.World().Info(e); status.Owner == owner || info.Tick <= status.Since {
					return false
				}
			}
		}
		return true
	})
}
