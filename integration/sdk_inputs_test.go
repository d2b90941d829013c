//go:build unix

package integration

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tandem/tandem/p2p"
)

// The programs of testdata/inputs print a button's states for the inputs below, some of which are dropped, stale
// or nil. Then they play alone, print a command that they have sent, and seek in the replay of that.
func TestClientsHaveButtonsAndCommands(t *testing.T) {
	var want []string
	var button p2p.Button
	var state p2p.ButtonState
	digit := map[bool]byte{true: 1}
	for i := range 1000 {
		button.Set(i*i/7%3 == 0)
		input := []byte{9, byte(button) - 6*digit[i%31 == 0]}
		if i%97 == 0 {
			input = nil
		}
		if i%9 < 6 {
			state.Update(input, 1)
			want = append(want, fmt.Sprint(state, digit[state.Pressed()], digit[state.Held()]))
		}
	}
	want = append(want, "command 0 buy", "catch_up 0")

	for _, c := range []client{
		{"c", func(t *testing.T) []string { return []string{compileC(t, "inputs/inputs.c")} }},
		{"csharp", func(t *testing.T) []string {
			mono, out := sdkTool(t, "mono"), filepath.Join(binDir, "Inputs.exe")
			compile(t, out, sdkTool(t, "mcs"), "-out:"+out, testFile(t, "inputs/Inputs.cs"), sdkFile(t, "csharp/Tandem.cs"))
			return []string{mono, out}
		}},
		{"lua", func(t *testing.T) []string {
			return []string{"env", "LUA_PATH=" + sdkFile(t, "lua/?.lua"), sdkTool(t, "love"), filepath.Dir(testFile(t, "inputs/lua/main.lua"))}
		}},
		{"python", func(t *testing.T) []string {
			return []string{"env", "PYTHONPATH=" + sdkFile(t, "python"), pythonPath(t), "-B", testFile(t, "inputs/inputs.py")}
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := newExample(t, c.prepare(t)).start()
			e.exits(0)
			if !slices.Equal(e.lines, want) {
				t.Errorf("it printed\n%q\nwant\n%q", e.lines, want)
			}
		})
	}
}
