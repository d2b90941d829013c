//go:build unix

package integration

import (
	"net"
	"path/filepath"
	"slices"
	"testing"
)

// The programs of testdata/calls take the address of a node that never answers, and flags. They print what each step gave.
func TestLuaAndPythonBeginCallsLookBackAndWake(t *testing.T) {
	lua := func(t *testing.T) []string {
		return []string{"env", "LUA_PATH=" + sdkFile(t, "lua/?.lua"), sdkTool(t, "love"), filepath.Dir(testFile(t, "calls/lua/main.lua"))}
	}
	python := func(t *testing.T) []string {
		return []string{"env", "PYTHONPATH=" + sdkFile(t, "python"), pythonPath(t), "-B", testFile(t, "calls/calls.py")}
	}
	for _, c := range []client{{"lua", lua}, {"python", python}, {"lua-library", onLibrary(lua)}, {"python-library", onLibrary(python)}} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			silent, err := net.ListenPacket("udp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			defer silent.Close()
			want := []string{
				"a missing library: no_sidecar",
				"advance while joining: out_of_order",
				"the cancelled call: cancelled",
				"a second poll: invalid_params",
				"too many calls: busy",
				"the look-back: ended",
				"waking alone: same room",
				"waking late: rejoined",
				"kept without a window: none",
			}
			if c.embeds() {
				want = append(want, "logged")
			}
			e := newExample(t, c.prepare(t), silent.LocalAddr().String(), "--rendezvous", startNode(t), "--log-level", "debug").start()
			e.exits(0)
			if !slices.Equal(e.lines, want) || c.embeds() && e.log.Len() > 0 {
				t.Errorf("want %q, and from the library nothing on stderr", want)
			}
		})
	}
}
