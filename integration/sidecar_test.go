package integration

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	// patience bounds each wait, far above what it takes on a busy machine.
	patience = 30 * time.Second
	// proof is how many more frames show that a match goes on. It is several
	// windows, so neither prediction nor packets in flight can supply them.
	proof = 45
	game  = "chain/1"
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

	state        [sha256.Size]byte
	saved        map[int][sha256.Size]byte
	padding      []byte // follows the hash in a shared state
	owed, shares []params
	inputs       [][]byte // of the newest step
	input        byte
	confirmed    int
	rollbacks    int
	transfers    int
	events       []string
	seats        []int
	status       string
	newCode      string              // from the last code_changed
	setups       []setup             // one for each match
	names        map[int]string      // by seat, from the steps
	endings      [][sha256.Size]byte // the last state of each finished match
	reports      []string
}

func startSidecar(t *testing.T, args ...string) *sidecar {
	t.Helper()
	if !slices.Contains(args, "--listen") {
		args = append([]string{"--listen", "127.0.0.1:0"}, args...)
	}
	return startSidecarOn(t, thisMachine{}, args...)
}

func startSidecarOn(t testing.TB, m machine, args ...string) *sidecar {
	t.Helper()
	cmd := program(t, "peer", append([]string{"serve", "--stdio"}, args...)...)
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, m.Start(cmd)); err != nil {
		t.Fatal(err)
	}
	return newSidecar(cmd, stdin, stdout)
}

func newSidecar(cmd *exec.Cmd, stdin io.WriteCloser, stdout io.Reader) *sidecar {
	return &sidecar{cmd: cmd, stdin: stdin, answers: json.NewDecoder(stdout), saved: map[int][sha256.Size]byte{}, seats: []int{0}, names: map[int]string{}}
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

// must is call for one that has to succeed.
func (s *sidecar) must(t *testing.T, method string, p params, result any) {
	t.Helper()
	if err := s.call(method, p, result); err != nil {
		t.Fatalf("%s: %v", method, err)
	}
}

type peerStats struct {
	Peer         int
	Present      bool
	Path, Reason string
	RTTMS        float64 `json:"rtt_ms"`
}

type statistics struct {
	Host       int
	Topology   string
	Spectators int
	Peers      []peerStats
}

func (s *sidecar) stats(t *testing.T) (stats statistics) {
	t.Helper()
	s.must(t, "stats", nil, &stats)
	return stats
}

func (s *sidecar) peers(t *testing.T) []peerStats {
	t.Helper()
	return s.stats(t).Peers
}

// meet has the host open a room of two seats, and the guest take the second. Its timeout
// outlasts the test, in case neither game runs.
func meet(t *testing.T, host, guest *sidecar) (code string) {
	t.Helper()
	var room struct{ Code string }
	if err := host.call("host", params{"game": "chain/1", "players": 2, "input_delay": 0, "timeout_ms": processLimit.Milliseconds()}, &room); err != nil {
		t.Fatal(err)
	}
	typed := strings.ToLower(strings.ReplaceAll(room.Code, "-", " "))
	if err := guest.call("join", params{"game": "chain/1", "code": typed}, nil); err != nil {
		t.Fatal(err)
	}
	return room.Code
}

type setup struct{ Seed, Settings string }

type advanced struct {
	Seats     []int
	Setup     *setup
	Status    string
	Confirmed int
	NextUS    int `json:"next_us"`
	Events    []struct{ Type, Path, Reason, File, Code string }
	Requests  []struct {
		Do      string
		Frame   int
		Inputs  [][]byte
		State   []byte
		Changes []struct {
			Type, Name string
			Seat       int
			Data       []byte
		}
	}
}

// play runs the game until another player quits, the match ends or so many frames are confirmed.
func (s *sidecar) play(frames int) error {
	for {
		tick, err := s.advance()
		if err != nil || tick.Status == "ended" || tick.Confirmed >= frames || slices.Contains(s.events, "left quit") {
			return err
		}
		time.Sleep(time.Duration(tick.NextUS) * time.Microsecond)
	}
}

func (s *sidecar) advance() (tick advanced, err error) {
	s.input++
	if err = s.call("advance", params{"inputs": slices.Repeat([][]byte{{s.input}}, len(s.seats)), "checksums": s.owed, "states": s.shares}, &tick); err == nil {
		err = s.carryOut(tick)
	}
	return tick, err
}

func (s *sidecar) carryOut(tick advanced) error {
	s.owed, s.shares, s.confirmed = nil, nil, tick.Confirmed
	s.seats, s.status = tick.Seats, tick.Status
	if tick.Setup != nil {
		s.setups = append(s.setups, *tick.Setup)
	}
	for _, r := range tick.Requests {
		switch r.Do {
		case "save":
			s.saved[r.Frame] = s.state
			s.owed = append(s.owed, params{"frame": r.Frame, "checksum": fmt.Sprintf("%x", s.state[:8])})
		case "share":
			hash := s.saved[r.Frame]
			s.shares = append(s.shares, params{"frame": r.Frame, "state": append(hash[:], s.padding...)})
		case "load":
			if r.State == nil {
				s.rollbacks++
			} else if hash, ok := bytes.CutSuffix(r.State, s.padding); ok && len(hash) == sha256.Size {
				s.saved = map[int][sha256.Size]byte{r.Frame: [sha256.Size]byte(hash)}
				s.transfers++
			} else {
				return fmt.Errorf("a state of %d bytes came damaged", len(r.State))
			}
			s.state = s.saved[r.Frame]
		case "step":
			s.inputs = r.Inputs
			s.state = sha256.Sum256(fmt.Append(s.state[:], r.Inputs))
			for _, change := range r.Changes {
				if change.Type == "joined" {
					s.names[change.Seat] = change.Name + string(change.Data)
				}
			}
		}
	}
	for _, event := range tick.Events {
		s.events = append(s.events, strings.Join(strings.Fields(event.Type+" "+event.Path+" "+event.Reason), " "))
		switch event.Type {
		case "finished":
			s.endings, s.state = append(s.endings, s.state), [sha256.Size]byte{}
			clear(s.saved)
		case "code_changed":
			s.newCode = event.Code
		case "desync_report":
			s.reports = append(s.reports, event.File)
		}
	}
	return nil
}

// corrupt makes the game go wrong. It changes the saved states too, or a rollback would put it right.
func (s *sidecar) corrupt() {
	s.state[0]++
	for frame, state := range s.saved {
		state[0]++
		s.saved[frame] = state
	}
}
