package sidecar

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tandem/tandem/internal/rpc"
)

func TestOverTCPOnlyTheTokenGetsIn(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "192.0.2.1:0", "localhost"} {
		if err := ServeTCP(t.Context(), address, io.Discard, rpc.Config{}); !errors.Is(err, ErrNotLoopback) {
			t.Errorf("%s: %v", address, err)
		}
	}
	announcements, announce := io.Pipe()
	served := make(chan error, 1)
	go func() { served <- ServeTCP(t.Context(), "127.0.0.1:0", announce, rpc.Config{}) }()
	var at struct{ Address, Token string }
	if err := json.NewDecoder(announcements).Decode(&at); err != nil {
		t.Fatal(err)
	}
	dial := func(lines string) (net.Conn, *bufio.Reader) {
		conn, err := net.Dial("tcp", at.Address)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
		fmt.Fprint(conn, lines)
		return conn, bufio.NewReader(conn)
	}
	for _, first := range []string{"POST / HTTP/1.1", message("1", "hello", "{}"), message("1", "hello", `{"token":"x"}`), message("1", "stats", `{"token":"`+at.Token+`"}`)} {
		_, answers := dial(first + "\n")
		if all, _ := io.ReadAll(answers); !strings.Contains(string(all), `"reason":"bad_token"`) {
			t.Errorf("%s got %s", first, all)
		}
	}
	for range 2 * maxCallers {
		dial("") // none of them says a word
	}
	game, answers := dial(message("1", "hello", `{"token":"`+at.Token+`"}`) + "\n" + message("2", "stats", "{}") + "\n")
	for _, want := range []string{`"features"`, `"out_of_order"`} {
		if line, _ := answers.ReadString('\n'); !strings.Contains(line, want) {
			t.Errorf("got %s, want %s", line, want)
		}
	}
	if game.Close(); <-served != nil {
		t.Error("it ended with an error")
	}
}

func TestOnlyTheGreetingHasADeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, game := net.Pipe()
		if greet(ours, "t") != nil {
			t.Fatal("silence got in")
		}
		go func() {
			fmt.Fprintln(game, message("1", "hello", `{"token":"t"}`))
			time.Sleep(2 * greetWithin)
			game.Close()
		}()
		if _, err := io.ReadAll(greet(ours, "t")); err != nil {
			t.Error(err)
		}
	})
}
