// These build the package for other processors, which the race detector has no part in.

//go:build !race

package gametest_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tandem/tandem/internal/need"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/lockstep/fixed"
	"github.com/tandem/tandem/lockstep/gametest"
)

// recording has two matches. The game that made it saved 8 bytes.
const recording = "../../internal/replay/testdata/v1.replay"

// ball moves by a formula from frame 7 on.
type ball struct {
	x    float64
	move func(x, push float64) float64
}

func (g *ball) Save(buf []byte) []byte {
	return binary.BigEndian.AppendUint64(buf, math.Float64bits(g.x))
}

func (g *ball) Load(state []byte) error {
	_, err := binary.Decode(state, binary.BigEndian, &g.x)
	return err
}

func (g *ball) Step(step lockstep.Step) {
	if step.Frame < 7 {
		g.x = 0.1
	} else {
		g.x = g.move(g.x, float64(step.Frame)/7)
	}
}

func moving(move func(x, push float64) float64) gametest.Script {
	return gametest.Script{New: func() lockstep.Game { return &ball{move: move} }, Input: presses}
}

// failures takes the errors of a check that is meant to fail.
type failures struct {
	*testing.T
	texts []string
}

func (f *failures) Errorf(format string, args ...any) {
	f.texts = append(f.texts, fmt.Sprintf(format, args...))
}

// crossCheck returns the errors.
func crossCheck(t *testing.T, script gametest.Script) []string {
	f := &failures{T: t}
	if skipped := gametest.CrossCheck(f, script); len(skipped) > 0 {
		need.Unmet(t, "this machine cannot try %v; on Debian, `bash .ci/lab-tools` installs qemu for that", skipped)
	}
	return f.texts
}

func TestCrossCheckFindsWhatDiffersAmongProcessors(t *testing.T) {
	// 0.1*10 rounds to 1, so only a fused operation leaves a remainder.
	recorded := moving(func(x, push float64) float64 { return x*10 - push })
	recorded.Input, recorded.Recording = nil, recording
	for name, c := range map[string]struct {
		script gametest.Script
		want   []string // where the test itself is built for amd64 v1
	}{
		"a*b+c": {moving(func(x, push float64) float64 { return x*10 + (push - 2) }), []string{
			"amd64-v3: state 8 is the first to differ from this machine's, in x: 5.551115123125783e-17 against 0;", "arm64: state 8 is",
		}},
		"a*b-c in a recording": {recorded, []string{"arm64: state 8 of match "}},
		"math.Exp":             {moving(func(_, push float64) float64 { return math.Exp(push) }), []string{"amd64-without-fma: state", "arm64: state"}},
	} {
		t.Run(name, func(t *testing.T) {
			got := crossCheck(t, c.script)
			usual := runtime.GOARCH == "amd64" && strings.TrimPrefix(os.Getenv("GOAMD64"), "v1") == ""
			if len(got) == 0 || usual && !slices.EqualFunc(got, c.want, strings.HasPrefix) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestCrossCheckPassesConversionsAndFixedPoint(t *testing.T) {
	got := crossCheck(t, moving(func(x, push float64) float64 {
		turn := fixed.FromFloat(push).Sin().Mul(fixed.FromFloat(x)) + fixed.One
		return math.Sqrt(math.Abs(float64(x*0.9)-push)) + float64(turn.Float()*0.3)
	}))
	if len(got) > 0 {
		t.Error(got)
	}
}

func TestCrossCheckSaysWhatItSkipped(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("it takes away the emulator that amd64 uses on Linux")
	}
	if tool, err := exec.LookPath("go"); err == nil {
		folder := t.TempDir()
		if err := os.Symlink(tool, filepath.Join(folder, "go")); err != nil {
			t.Fatal(err)
		}
		t.Setenv("PATH", folder)
	}
	if skipped := gametest.CrossCheck(t, withBug(nil)); !slices.Contains(skipped, "arm64") || slices.Contains(skipped, "amd64") {
		t.Errorf("skipped: %v", skipped)
	}
}

func TestSelfTestPlaysARecording(t *testing.T) {
	calls := 0.0
	for want, move := range map[bool]func(x, push float64) float64{
		true:  func(x, push float64) float64 { return x + push },
		false: func(float64, float64) float64 { calls++; return calls },
	} {
		if err := gametest.SelfTest(gametest.Script{New: moving(move).New, Recording: recording}); (err == nil) != want {
			t.Errorf("got %v", err)
		}
	}
}
