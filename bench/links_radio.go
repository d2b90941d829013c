package main

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/p2p"
)

const (
	duelTime   = 2 * time.Minute
	duelWindow = 8
	// maxTraceBytes is hours of the fastest of mahimahi's traces.
	maxTraceBytes = 256 << 20
)

// radio is the uplink and the downlink of a phone.
type radio [2]emulate.Trace

// radios reads the links in a folder, or without one generates those of the named conditions that stop.
func radios(folder string) (map[string]radio, error) {
	links := map[string]radio{}
	if folder == "" {
		for name, c := range emulate.Named {
			if rng := rand.New(rand.NewPCG(1, 0)); c.Outage > 0 {
				links[name] = radio{saturate(c, rng), saturate(c, rng)}
			}
		}
		return links, nil
	}
	files, err := os.ReadDir(folder)
	for _, file := range files {
		if name, ok := strings.CutSuffix(file.Name(), ".up.gz"); ok {
			up, err1 := readTrace(filepath.Join(folder, name+".up.gz"))
			down, err2 := readTrace(filepath.Join(folder, name+".down.gz"))
			links[name] = radio{up, down}
			err = errors.Join(err, err1, err2)
		}
	}
	if err == nil && len(links) == 0 {
		err = fmt.Errorf("%s has no NAME.up.gz", folder)
	}
	return links, err
}

// saturate records a link as a real one is recorded: by keeping its queue full.
func saturate(c emulate.Conditions, rng *rand.Rand) (t emulate.Trace) {
	var b emulate.Bottleneck
	b.Set(0, c, rng)
	for now := time.Duration(0); now < duelTime; {
		now = b.Pass(now, emulate.SlotBytes)
		t = append(t, int(now.Milliseconds()))
	}
	return t
}

func readTrace(name string) (t emulate.Trace, err error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	text, err := io.ReadAll(io.LimitReader(unzipped, maxTraceBytes))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for word := range strings.FieldsSeq(string(text)) {
		ms, err := strconv.ParseUint(word, 10, 30)
		if err != nil {
			return nil, fmt.Errorf("%s: %.20q is not a millisecond", name, word)
		}
		t = append(t, int(ms))
	}
	if len(t) == 0 || !slices.IsSorted(t) {
		return nil, fmt.Errorf("%s: a trace needs milliseconds, in order", name)
	}
	return t, nil
}

// duel plays with the guest on the phone.
func (r radio) duel() ([]figure, error) {
	b, err := newLinkMatch(p2p.Conditions{Delay: nearTrip / 2}, p2p.Rules{Window: duelWindow}, 2, nil)
	if err != nil {
		return nil, err
	}
	sides := [2]*linkPlayer{b.players[1], b.players[0]} // as they send through r
	up := sides[0].Uplink()
	calm := -up.Offered()
	b.Run(time.Second)
	calm += up.Offered()

	up.Follow(r[0], deepQueue)
	sides[0].Downlink().Follow(r[1], deepQueue)
	sides[0].stalls = 0
	sides[1].stalls = 0
	var delays [][2]int
	var sum, peak int
	for range duelTime / time.Second {
		before := up.Offered()
		for range 60 {
			d := [2]int{sides[0].Stats().InputDelay, sides[1].Stats().InputDelay}
			delays = append(delays, d)
			sum = sum + d[0] + d[1]
			b.Run(frameTime)
		}
		peak = max(peak, up.Offered()-before)
	}
	// A stall counts once it is over.
	end := b.Now()
	b.RunUntil(func() bool { return min(sides[0].shown, sides[1].shown) > end }, time.Minute)
	each := 2 * duelTime.Minutes()
	return slices.Concat(
		floorOf(figure{"stalls", "stalled frames a minute", "%.0f", float64(sides[0].stalls+sides[1].stalls) / each}, float64(r.forcedStalls(delays))/each),
		floorOf(figure{"peak_kb", "upload in the worst second", "%.1f kB", float64(peak) / 1000}, float64(calm)/1000),
		[]figure{
			{"delay", "mean input delay", "%.1f frames", float64(sum) / float64(2*len(delays))},
			{"partings", "partings", "%.0f", float64(b.partings)},
		},
	), b.err
}

// forcedStalls counts both sides' stalls under a netcode that has these input delays, tick by
// tick, and whose inputs have no size and are never lost.
func (r radio) forcedStalls(delays [][2]int) (stalls int) {
	var frames [2]int
	var heard [2][]time.Duration // when each side gets the other's input, by frame
	for tick, delay := range delays {
		now := time.Duration(tick) * frameTime
		for side, trace := range r {
			oldest := frames[side] - duelWindow
			if oldest >= len(heard[side]) || oldest >= 0 && heard[side][oldest] > now {
				stalls++
				continue
			}
			frames[side]++
			for len(heard[1-side]) < frames[side]+delay[side] {
				heard[1-side] = append(heard[1-side], nextSlot(trace, now)+nearTrip/2)
			}
		}
	}
	return stalls
}

func nextSlot(t emulate.Trace, now time.Duration) time.Duration {
	ms := int(now.Milliseconds())
	into := ms % (t[len(t)-1] + 1)
	i, _ := slices.BinarySearch(t, into)
	return time.Duration(ms-into+t[i]) * time.Millisecond
}
