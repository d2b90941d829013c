package integration

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"
)

type params = map[string]any

type callError struct {
	Message string
	Data    struct{ Reason string }
}

func (e *callError) Error() string { return e.Data.Reason + ": " + e.Message }

// sidecar is a running peer serve, and a game whose state is a hash chain over
// every input.
type sidecar struct {
	cmd     *exec.Cmd
	stdin   io.WriteCloser
	answers *json.Decoder

	state     [sha256.Size]byte
	saved     map[int][sha256.Size]byte
	owed      []params
	input     byte
	confirmed int
	rollbacks int
	events    []string
}

func startSidecar(t *testing.T, args ...string) *sidecar {
	t.Helper()
	return startSidecarOn(t, thisMachine{}, append([]string{"--listen", "127.0.0.1:0"}, args...)...)
}

func startSidecarOn(t *testing.T, m machine, args ...string) *sidecar {
	t.Helper()
	cmd := program(t, "peer", append([]string{"serve", "--stdio"}, args...)...)
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, m.Start(cmd)); err != nil {
		t.Fatal(err)
	}
	return &sidecar{cmd: cmd, stdin: stdin, answers: json.NewDecoder(stdout), saved: map[int][sha256.Size]byte{}}
}

func (s *sidecar) call(method string, p params, result any) error {
	if err := json.NewEncoder(s.stdin).Encode(params{"jsonrpc": "2.0", "id": 1, "method": method, "params": p}); err != nil {
		return err
	}
	answer := struct {
		Result any
		Error  *callError
	}{Result: result}
	if err := s.answers.Decode(&answer); err != nil || answer.Error == nil {
		return err
	}
	return answer.Error
}

type peerStats struct {
	Path, Reason string
	RTTMS        float64 `json:"rtt_ms"`
}

func (s *sidecar) peers(t *testing.T) []peerStats {
	t.Helper()
	var stats struct{ Peers []peerStats }
	if err := s.call("stats", nil, &stats); err != nil {
		t.Fatal(err)
	}
	return stats.Peers
}

// meet has the host open a room of two seats, and the guest take the second.
func meet(t *testing.T, host, guest *sidecar) (code string) {
	t.Helper()
	var room struct{ Code string }
	if err := host.call("host", params{"game": "chain/1", "players": 2, "input_delay": 0}, &room); err != nil {
		t.Fatal(err)
	}
	typed := strings.ToLower(strings.ReplaceAll(room.Code, "-", " "))
	if err := guest.call("join", params{"game": "chain/1", "code": typed}, nil); err != nil {
		t.Fatal(err)
	}
	return room.Code
}

type advanced struct {
	Status    string
	Confirmed int
	NextUS    int `json:"next_us"`
	Events    []struct{ Type, Path, Reason string }
	Requests  []struct {
		Do     string
		Frame  int
		Inputs [][]byte
	}
}

// play runs the game until the match ends or so many frames are confirmed.
func (s *sidecar) play(frames int) error {
	for {
		tick, err := s.advance()
		if err != nil || tick.Status == "ended" || tick.Confirmed >= frames {
			return err
		}
		time.Sleep(time.Duration(tick.NextUS) * time.Microsecond)
	}
}

func (s *sidecar) advance() (tick advanced, err error) {
	s.input++
	if err = s.call("advance", params{"inputs": [][]byte{{s.input}}, "checksums": s.owed}, &tick); err == nil {
		s.carryOut(tick)
	}
	return tick, err
}

func (s *sidecar) carryOut(tick advanced) {
	s.owed, s.confirmed = nil, tick.Confirmed
	for _, r := range tick.Requests {
		switch r.Do {
		case "save":
			s.saved[r.Frame] = s.state
			s.owed = append(s.owed, params{"frame": r.Frame, "checksum": fmt.Sprintf("%x", s.state[:8])})
		case "load":
			s.state = s.saved[r.Frame]
			s.rollbacks++
		case "step":
			s.state = sha256.Sum256(fmt.Append(s.state[:], r.Inputs))
		}
	}
	for _, event := range tick.Events {
		s.events = append(s.events, strings.Join(strings.Fields(event.Type+" "+event.Path+" "+event.Reason), " "))
	}
}
