package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
	"github.com/tandem/tandem/sync/replica"
)

func cubesCommand() *cobra.Command {
	var file string
	cmd := reporting(&cobra.Command{
		Use:   "cubes",
		Short: "Traffic and exactness of a replicated physics scene",
		Long: `One peer sets 901 cubes every tick, at 60 Hz. Another, 50 ms away each way with 5% loss,
checks every value that it gets. The scene begins once its first frame has been spawned.

A scene file has, for each frame and cube, eight little-endian int32: the index of the
rotation's largest part, its other three in 9 bits, x, y and z at 512 units a metre, and a flag.`,
	}, func(context.Context) ([]figure, error) {
		if file == "" {
			return cubes(generateScene(sceneFrames))
		}
		s, err := readScene(file)
		if err != nil {
			return nil, err
		}
		return cubes(s)
	})
	cmd.Flags().StringVar(&file, "scene", "", "a recorded scene (default: a generated one)")
	return cmd
}

// sceneRun is a scene on its way from one world to another.
type sceneRun struct {
	scene       scene
	component   *replica.Component[cube]
	owner, copy *replica.World
	ids         []replica.Entity
	err         error

	rolling bool
	frame   int         // the owner's
	frameAt map[int]int // by the owner's tick

	seen     [sceneCubes]int // the frame of the receiver's value
	trueTo   [sceneCubes]int // the last frame, so far, in which the cube still had that value
	wrong    int
	received int       // changes that the receiver had in the very frame of the change
	ages     []float64 // in frames; one for each cube that is out of date, in each tick
}

func cubes(s scene) ([]figure, error) {
	// Time for a spawn, or a last change, to arrive and be acknowledged in spite of losses.
	const settle = 2 * time.Second
	options := p2p.Options{Game: "cubes", Schema: &replica.Schema{}}
	component, err := replica.Register[cube](options.Schema, "cube")
	if err != nil {
		return nil, err
	}
	network := p2ptest.New(1, usual)
	host, err := network.Host(p2ptest.Machine{}, options, p2p.Rules{NoRollback: true})
	if err != nil {
		return nil, err
	}
	guest, err := network.Join(p2ptest.Machine{}, options, host.Code())
	if err != nil {
		return nil, err
	}
	show := &sceneRun{scene: s, component: component, owner: host.World(), copy: guest.World(), frameAt: map[int]int{}}
	host.Play(nil, nil, nil)
	guest.Play(nil, nil, show.check)
	network.Run(warmUp) // until the path is direct
	idle := show.owner.Stats()
	host.Play(nil, nil, show.set)
	network.Run(settle)
	before := show.owner.Stats()
	show.rolling = true
	finished := network.RunUntil(func() bool { return show.frame == len(s)-1 }, time.Duration(len(s))*time.Second/30+settle)
	after := show.owner.Stats()
	network.Run(settle)
	if err := cmp.Or(show.err, host.Err(), guest.Err()); err != nil || !finished || show.ids == nil {
		return nil, cmp.Or(err, errors.New("the match did not play the whole scene"))
	}
	for i, id := range show.ids {
		if got, ok := component.Get(show.copy, id); !ok || got != s[len(s)-1][i].cube() {
			show.wrong++
		}
	}

	// Frame 0 went with the spawn.
	ticks := float64(max(1, len(s)-1))
	changes := float64(s.changes())
	meanAge, oldAge := meanAndP99(show.ages)
	return []figure{
		{"payload_bytes_per_tick", "Payload a tick, without the spawn", "%.1f bytes", float64(after.Bytes-before.Bytes) / ticks},
		{"payload_bytes_per_tick_with_spawn", "  with the spawn, and the resends after the last frame", "%.1f bytes", float64(show.owner.Stats().Bytes-idle.Bytes) / ticks},
		{"packets_per_tick", "Packets a tick", "%.2f", float64(after.Packets-before.Packets) / ticks},
		{"changes_per_tick", "Cubes that change a tick", "%.1f", changes / ticks},
		{"records_per_tick", "Cubes that are sent a tick", "%.1f", float64(after.Records-before.Records) / ticks},
		{"wrong_values", "Wrong values", "%.0f", float64(show.wrong)},
		{"changes_seen_percent", "Changes that the receiver saw", "%.1f%%", 100 * float64(show.received) / max(1, changes)},
		{"mean_age_ticks", "Mean age of a moving cube there, 3 ticks of travel included", "%.2f ticks", meanAge},
		{"p99_age_ticks", "  99th percentile", "%.0f ticks", oldAge},
	}, nil
}

// set is the owner's game.
func (s *sceneRun) set(tick p2p.Tick) {
	if tick.Ticks == 0 {
		return
	}
	for len(s.ids) < sceneCubes {
		id, err := s.owner.Spawn(replica.Spawn{})
		s.ids = append(s.ids, id)
		s.err = cmp.Or(s.err, err)
	}
	if s.rolling {
		s.frame = min(s.frame+tick.Ticks, len(s.scene)-1)
	}
	s.frameAt[s.owner.Tick()] = s.frame
	for i, id := range s.ids {
		s.err = cmp.Or(s.err, s.component.Set(s.owner, id, s.scene[s.frame][i].cube()))
	}
}

// check is the receiver's game.
func (s *sceneRun) check(p2p.Tick) {
	for i, id := range s.ids {
		got, ok := s.component.Get(s.copy, id)
		info, _ := s.copy.Info(id)
		if !ok && !s.rolling {
			continue
		}
		frame, known := s.frameAt[info.Tick]
		if !ok || !known || frame < s.seen[i] || got != s.scene[frame][i].cube() {
			s.wrong++
			continue
		}
		if frame > s.seen[i] && s.scene[frame][i] != s.scene[frame-1][i] {
			s.received++
		}
		s.seen[i] = frame
		s.trueTo[i] = max(s.trueTo[i], frame)
		for s.trueTo[i] < s.frame && s.scene[s.trueTo[i]+1][i] == s.scene[s.trueTo[i]][i] {
			s.trueTo[i]++
		}
		if age := s.frame - s.trueTo[i]; age > 0 {
			s.ages = append(s.ages, float64(age))
		}
	}
}

func (s scene) changes() (n int) {
	for frame := 1; frame < len(s); frame++ {
		for i := range sceneCubes {
			if s[frame][i] != s[frame-1][i] {
				n++
			}
		}
	}
	return n
}
