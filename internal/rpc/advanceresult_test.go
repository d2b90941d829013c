package rpc

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
)

func TestEventsHaveTheFieldsOfTheirType(t *testing.T) {
	for want, e := range map[string]p2p.Event{
		`{"type":"knocked","reason":"player","text":"A","joiner":1,"identity":"AQID"}`: {Type: p2p.Knocked, Peer: -1, Reason: "player", Text: "A", Joiner: 1, Identity: []byte{1, 2, 3}},
		`{"type":"host_changed","peer":0}`:                                             {Type: p2p.HostChanged},
		`{"type":"topology","topology":"host"}`:                                        {Type: p2p.TopologyChanged, Peer: -1, Topology: p2p.Served},
		`{"type":"spectator_left","peer":0,"reason":"quit","text":""}`:                 {Type: p2p.SpectatorLeft, Reason: "quit"},
		`{"type":"repair_failed","peer":0,"reason":"diverging"}`:                       {Type: p2p.RepairFailed, Reason: "diverging"},
		`{"type":"desync","peer":1,"text":"t"}`:                                        {Type: p2p.Desync, Peer: 1, Text: "t"},
		`{"type":"desync_report","file":"f"}`:                                          {Type: p2p.DesyncReport, Peer: -1, Text: "f"},
		`{"type":"report_failed","text":"t"}`:                                          {Type: p2p.ReportFailed, Peer: -1, Text: "t"},
		`{"type":"recording_failed","text":"t"}`:                                       {Type: p2p.RecordingFailed, Peer: -1, Text: "t"},
		`{"type":"split"}`:                                                             {Type: p2p.Split, Peer: -1},
		`{"type":"code_changed","code":"NEW"}`:                                         {Type: p2p.CodeChanged, Peer: -1},
		`{"type":"transfer","peer":0,"done":0,"total":9}`:                              {Type: p2p.Transfer, Total: 9},
		`{"type":"transfer_failed","peer":0,"reason":"r","text":"t"}`:                  {Type: p2p.TransferFailed, Reason: "r", Text: "t"},
		`{"type":"dismissed","reason":"timeout","text":""}`:                            {Type: p2p.Dismissed, Peer: -1, Reason: "timeout"},
	} {
		e.Seat, e.Frame = -1, -1
		if got, err := json.Marshal(newEvent(e, func() string { return "NEW" })); err != nil || string(got) != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

func TestAdvanceOnTheWire(t *testing.T) {
	var a advanceResult
	check := func(want string) {
		t.Helper()
		a.Seats = []int{0}
		if got, err := json.Marshal(&a); err != nil || string(got) != strings.Join(strings.Fields(want), "") {
			t.Errorf("got %s, %v", got, err)
		}
	}
	fill := func(tick p2p.Tick, requests []p2p.Request) {
		f := Frame{Tick: tick, Requests: requests, Seats: []int{0}}
		for _, e := range tick.Events {
			f.Events = append(f.Events, newEvent(e, nil))
		}
		a.fill(&f, nil)
	}
	fill(p2p.Tick{Status: p2p.Waiting, InputFrame: -1}, nil)
	check(`{"status":"waiting","input_frame":null,"frame":0,"ahead":0,"from":0,"fraction":0,"ticks":0,"confirmed":0,"keep_from":0,"next_us":0,"seats":[0],"setup":null,"world":null,"events":[],"requests":[]}`)

	fill(p2p.Tick{Status: p2p.Playing, Frame: 3, Confirmed: 2, KeepFrom: 1, Next: time.Second / 60, Events: []p2p.Event{
		{Type: p2p.Left, Frame: -1, Reason: "quit"},
		{Type: p2p.PathChanged, Peer: 1, Seat: -1, Frame: -1, Path: p2p.Direct},
	}}, []p2p.Request{
		{Do: p2p.DoLoad, Step: p2p.Step{Frame: 1}},
		{Do: p2p.DoStep, Step: p2p.Step{Frame: 1, Inputs: [][]byte{{0, 1, 2}, {}, nil}, Replay: true, Changes: []p2p.Change{{Seat: 2, Peer: 3, Kind: p2p.SeatAbsent}}}},
		{Do: p2p.DoSave, Step: p2p.Step{Frame: 2}},
		{Do: p2p.DoStep, Step: p2p.Step{Frame: 2, Inputs: [][]byte{{}, {}, {}}, Predicted: 0b110}},
		{Do: p2p.DoSave, Step: p2p.Step{Frame: 3}, ChecksumOnly: true},
		{Do: p2p.DoShare, Step: p2p.Step{Frame: 1}},
	})
	check(`{"status":"playing","input_frame":0,"frame":3,"ahead":0,"from":0,"fraction":0,"ticks":0,"confirmed":2,"keep_from":1,"next_us":16667,"seats":[0],"setup":null,"world":null,
		"events":[{"type":"left","peer":0,"seat":0,"reason":"quit","text":""},{"type":"path","peer":1,"path":"direct","reason":""}],
		"requests":[{"do":"load","frame":1},
			{"do":"step","frame":1,"inputs":["AAEC","",null],"replay":true,"predicted":[],"changes":[{"type":"absent","seat":2,"peer":3}]},
			{"do":"save","frame":2},
			{"do":"step","frame":2,"inputs":["","",""],"replay":false,"predicted":[1,2],"changes":[]},
			{"do":"save","frame":3,"checksum_only":true},
			{"do":"share","frame":1}]}`)
}

func TestASeedKeepsItsLeadingZeros(t *testing.T) {
	if got := hexSeed(0xab); got != "00000000000000ab" {
		t.Errorf("got %s", got)
	}
}
