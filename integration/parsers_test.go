//go:build unix

package integration

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// The parsers in sdk/ are fuzzed from here, each in a program that answers one line with another.

// mostFuzzed keeps a line within those programs' buffers.
const mostFuzzed = 4 << 10

// converse starts such a program, and returns a function that gives it a line and returns its answer.
func converse(f *testing.F, command ...string) func(*testing.T, []byte) []byte {
	cmd := exec.CommandContext(f.Context(), command[0], command[1:]...)
	cmd.Stderr = os.Stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = cmd.Wait() }) // ended by the test's context
	answers := bufio.NewReader(stdout)
	return func(t *testing.T, line []byte) []byte {
		hung := time.AfterFunc(exampleLimit, func() { _ = cmd.Process.Kill() })
		defer hung.Stop()
		_, writeErr := stdin.Write(append(line, '\n'))
		answer, readErr := answers.ReadBytes('\n')
		if err := errors.Join(writeErr, readErr); err != nil {
			t.Fatalf("%v has no answer to %s: %v", command, line, err)
		}
		return bytes.TrimSpace(answer)
	}
}

// Each client must pass over any value, and then read a text, bytes and a number as Tandem wrote them, and write them back.
// C# is built with overflow checks, as a game's project may be.
func FuzzClientsJSON(f *testing.F) {
	readers := map[string]func(*testing.T, []byte) []byte{
		"c":      converse(f, compileOnHeader(f, "echo", testFile(f, "parsers/echo.c"), false)),
		"csharp": converse(f, onMono(f, "Echo", "-checked+", testFile(f, "parsers/Echo.cs"), sdkFile(f, "csharp/Tandem.cs"))...),
		"lua":    converse(f, "env", "TANDEM_LUA="+sdkFile(f, "lua/tandem.lua"), sdkTool(f, "love"), testFile(f, "parsers/lua")),
	}
	f.Add(`null`, "", []byte{}, 0.0)
	f.Add(`{"text":"]\\","a":[[],{},true,-1e-7,"\"}"]}`, "<é\u2028\\u0041\t😀\">", []byte{0xfb, 0xff, 0, 1}, -1.25e-300)
	// Mono misreads the first, and by its format "R" miswrites the second. 1e23 lies halfway between two doubles.
	for _, number := range []float64{-358.584778, -653.4197285893611, 1e23, 1.650113917384e-310, math.MaxFloat64, math.SmallestNonzeroFloat64} {
		f.Add(`0`, "", []byte{}, number)
	}
	f.Fuzz(func(t *testing.T, other, text string, data []byte, number float64) {
		type fields struct {
			Text   string  `json:"text"`
			Data   []byte  `json:"data"`
			Number float64 `json:"number"`
		}
		// C ends a text at a zero byte, and C# refuses far more levels than Tandem's answers have.
		want := fields{strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "?"), append([]byte{}, data...), number}
		var value any
		if strings.Count(other, "[")+strings.Count(other, "{") > 32 || json.Unmarshal([]byte(other), &value) != nil {
			value = other
		}
		line, err := json.Marshal(params{"other": value, "pair": []any{value, want}})
		if err != nil || len(line) > mostFuzzed {
			t.Skip("JSON has no such number, or the line is too long")
		}
		for name, ask := range readers {
			var got fields
			answer := ask(t, line)
			if err := json.Unmarshal(answer, &got); err != nil || got.Text != want.Text || !bytes.Equal(got.Data, want.Data) || got.Number != number {
				t.Errorf("%s reads %s as %s: %v", name, line, answer, err)
			}
		}
	})
}

// A GGPO game's state and batches come from other machines.
func FuzzGGPOLog(f *testing.F) {
	out := filepath.Join(binDir, "log")
	compile(f, out, gcc(f), slices.Concat(sanitizers, []string{
		"-g", "-o", out, "-I" + sdkFile(f, "c"), "-I" + sdkFile(f, "ggpo"), testFile(f, "parsers/log.c"), sdkFile(f, "ggpo/inputs.c"),
	})...)
	ask := converse(f, out)
	f.Add(int32(2), int32(4), uint32(0), int32(1), int32(127), []byte{127, 0, 0, 0, 1, 128, 0, 1, 2, 3, 4, 5, 6, 7, 8})
	f.Add(int32(2), int32(4), uint32(1), int32(-1), int32(-130), []byte{0, 0, 0, 64, 0, 0})
	f.Add(int32(2), int32(4), uint32(0), int32(90), int32(1<<30), []byte{0, 0, 0, 64, 0, 0, 0, 1, 2, 3, 4})
	f.Fuzz(func(t *testing.T, players, inputSize int32, gone uint32, seated, count int32, batch []byte) {
		head, _ := binary.Append(nil, binary.NativeEndian, []int32{players, inputSize, 3, int32(gone), 0, seated, -1, -1, count, 0, 0, 0})
		if answer := ask(t, hex.AppendEncode(nil, append(head, batch[:min(len(batch), mostFuzzed)]...))); string(answer) != "sound" {
			t.Errorf("the log is %s", answer)
		}
	})
}
