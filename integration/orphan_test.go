//go:build unix

package integration

import (
	"bufio"
	"io"
	"os"
	"strings"
	"testing"
	"time"
)

// A game's other children may inherit its end of the pipe, and keep that open after it has died.
func TestTheSidecarEndsWithTheGameThatStartedIt(t *testing.T) {
	t.Parallel()
	for _, talk := range []string{"--stdio", "--tcp 127.0.0.1:0"} {
		game := program(t, "peer")
		game.Args, game.Path = []string{"sh", "-c", `"$0" serve ` + talk + "; :", game.Path}, "/bin/sh"
		in, calls, _ := os.Pipe()
		answers, out, _ := os.Pipe()
		defer calls.Close()
		game.Stdin, game.Stdout, game.Stderr = in, out, nil
		if err := game.Start(); err != nil {
			t.Fatal(err)
		}
		out.Close()
		_, _ = io.WriteString(calls, `{"jsonrpc":"2.0","id":1,"method":"hello"}`+"\n")
		_ = answers.SetDeadline(time.Now().Add(30 * time.Second))
		if line, err := bufio.NewReader(answers).ReadString('\n'); !strings.Contains(line, "features") && !strings.Contains(line, "token") {
			t.Fatalf("%s began with %q, %v", talk, line, err)
		}
		_ = game.Process.Kill()
		if _, err := io.ReadAll(answers); err != nil {
			t.Errorf("%s lives on: %v", talk, err)
		}
	}
	if _, stderr, exit := runToEnd(t, "peer", "serve", "--tcp", "0.0.0.0:0"); exit != 2 || !strings.Contains(stderr, "loopback") {
		t.Errorf("exit %d: %s", exit, stderr)
	}
}
