package lockstep_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/vector"
	"github.com/tandem/tandem/lockstep"
)

// diary is a game that keeps each frame's inputs. Its state goes wrong from a frame on, unless that is 0.
type diary struct {
	frame, wrongFrom int
	inputs           map[int][]byte
	commands         map[int][]lockstep.Command
}

func (d *diary) Save(buf []byte) []byte {
	if buf = binary.BigEndian.AppendUint32(buf, uint32(d.frame)); d.wrongFrom > 0 && d.frame >= d.wrongFrom {
		return append(buf, 1)
	}
	return buf
}

func (d *diary) Load(state []byte) error {
	d.frame = int(binary.BigEndian.Uint32(state))
	return nil
}

func (d *diary) Step(s lockstep.Step) {
	d.frame, d.inputs[s.Frame], d.commands[s.Frame] = s.Frame+1, slices.Concat(s.Inputs...), s.Commands
}

// scripted is one side of a duel whose packets take two ticks.
type scripted struct {
	*rollback.Session
	diary
	runner  lockstep.Runner
	given   map[int][]byte
	last    lockstep.Tick
	desyncs []lockstep.Desync
}

// playScript gives the peers what was recorded, or without that each other's packets. Peer 1 sends the commands.
func playScript(t *testing.T, free, served bool, recorded *vector.Transcript, commands ...[]byte) (peers [2]*scripted, sent *vector.Transcript) {
	const ticks = 60
	var tick int
	if sent = new(vector.Transcript); recorded == nil {
		recorded = sent
	}
	for self := range peers {
		seats := []rollback.Seat{{State: rollback.Present}, {State: rollback.Present, Player: 1, Source: 1}}
		session, err := rollback.New(rollback.Config{
			Rules: lockstep.Rules{TickRate: 60, Window: 8}, Self: self, InputDelay: 1, Send: func(_ int, packet []byte) { sent.Add(tick, self, packet) },
			TickOnly: free, View: rollback.View{Version: 3, Present: []int{0, 1}, Own: 1 << self, Eras: []rollback.Era{{Served: served, Seats: seats}}},
		})
		if err != nil {
			t.Fatal(err)
		}
		peers[self] = &scripted{Session: session, diary: diary{wrongFrom: 19 * self, inputs: map[int][]byte{}, commands: map[int][]lockstep.Command{}}, given: map[int][]byte{}}
	}
	for tick = range ticks {
		now := time.Second + time.Duration(tick)*time.Second/60
		for self, p := range peers {
			for _, packet := range recorded.Sent(tick-2, 1-self) {
				if err := p.Receive(now, 1-self, packet); err != nil {
					t.Fatalf("%x in tick %d: %v", packet, tick, err)
				}
			}
			input := []byte{byte(self), byte(tick / 3)}
			var err error
			if i := tick/15 - 1; self == 1 && tick%15 == 0 && i >= 0 && i < len(commands) {
				if err := p.SendCommand(1, commands[i]); err != nil {
					t.Fatal(err)
				}
			}
			if p.last, err = p.Advance(now, input); err == nil {
				err = p.runner.Run(&p.diary, p.last.Requests, p.last.KeepFrom, p)
			}
			if err != nil {
				t.Fatal(err)
			}
			p.given[p.last.InputFrame], p.desyncs = input, append(p.desyncs, p.last.Desyncs...)
		}
	}
	return peers, sent
}

func TestVectors(t *testing.T) {
	for description, c := range map[string]struct{ free, served bool }{
		"transcript: a duel in a mesh, in which peer 1's states are wrong from frame 19": {},
		"transcript: the same, served by peer 0":                                         {served: true},
		"transcript: a match without rollback":                                           {free: true},
	} {
		_, sent := playScript(t, c.free, c.served, nil)
		recorded := vector.Transcript(vector.PinAll(t, description, *sent))
		peers, _ := playScript(t, c.free, c.served, &recorded)
		for self, p := range peers {
			if p.last.Confirmed < 30 || !c.free && !slices.Equal(p.desyncs, []lockstep.Desync{{Peer: 1 - self, Frame: 19}}) {
				t.Errorf("%s: peer %d confirmed %d frames, and found %v", description, self, p.last.Confirmed, p.desyncs)
			}
			for f := 10; f < p.last.Confirmed && !c.free; f++ {
				if want := slices.Concat(peers[0].given[f], peers[1].given[f]); !bytes.Equal(p.inputs[f], want) {
					t.Errorf("%s: peer %d stepped frame %d with %x, not %x", description, self, f, p.inputs[f], want)
				}
			}
		}
	}
}

func TestCommandVectors(t *testing.T) {
	commands := [][]byte{[]byte("buy"), bytes.Repeat([]byte("order"), 206)}
	_, sent := playScript(t, false, true, nil, commands...)
	recorded := vector.Transcript(vector.PinAll(t, "transcript: a served duel, in which peer 1 sends commands of 3 and 1,030 bytes", *sent))
	peers, _ := playScript(t, false, true, &recorded, commands...)
	for self, p := range peers {
		var got [][]byte
		for f := range p.last.Confirmed {
			for _, c := range p.commands[f] {
				got = append(got, c.Data)
			}
		}
		if !slices.EqualFunc(got, commands, bytes.Equal) {
			t.Errorf("peer %d stepped the commands %q", self, got)
		}
	}
}
