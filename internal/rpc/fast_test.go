package rpc

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/tandem/tandem/p2p"
)

const usualAdvance = `{"jsonrpc": "2.0", "id": 41, "method": "advance", "params": {"inputs": ["AAEC", ""], ` +
	`"checksums": [{"frame": 42, "checksum": "9f2c41d07be3a655"}, {"checksum":"A","frame":43}], "states": []}}`

func FuzzAFastAdvanceIsReadAsAnyOther(f *testing.F) {
	if !new(fastAdvance).read([]byte(usualAdvance)) {
		f.Fatal("the usual line does not take the fast path")
	}
	f.Add(usualAdvance)
	f.Add(`{"method":"advance","params":{},"id":0,"jsonrpc":"2.0"}`)
	f.Add(`{"method":"advance","params":{"inputs":["AA\r=="],"inputs":[]},"id":01,"jsonrpc":"2.0"}`)
	f.Add("{\"method\":\"advance\",\"params\":{\"inputs\":[\"AA\r==\"]},\"id\":1,\"jsonrpc\":\"2.0\"}")
	f.Fuzz(func(t *testing.T, line string) {
		var fast fastAdvance
		if !fast.read([]byte(line)) {
			return
		}
		var p advanceParams
		c, err := decodeCall([]byte(line))
		if err != nil || c.Method != "advance" || string(c.ID) != string(fast.id) || c.decode(&p) != nil || len(p.States) > 0 {
			t.Fatalf("%+v, %v", c, err)
		}
		inputs, err1 := p.inputs(len(fast.inputs))
		sums, err2 := p.sums(fast.frames)
		if err1 != nil || err2 != nil || len(inputs) > 0 && !sameBytes(inputs, fast.inputs) || len(sums) > 0 && !reflect.DeepEqual(sums, fast.sums) {
			t.Errorf("%v, %v; %v, %v; against %+v", inputs, err1, sums, err2, fast)
		}
	})
}

func sameBytes(a, b [][]byte) bool {
	for i := range a {
		if string(a[i]) != string(b[i]) {
			return false
		}
	}
	return true
}

func TestAFastAnswerIsWrittenAsAnyOther(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var a advanceResult
	for range 200 {
		requests := make([]p2p.Request, rng.IntN(5))
		for i := range requests {
			r := &requests[i]
			r.Do, r.Frame = []p2p.Action{p2p.DoSave, p2p.DoLoad, p2p.DoStep, p2p.DoShare}[rng.IntN(4)], rng.IntN(1000)
			r.ChecksumOnly = r.Do == p2p.DoSave && rng.IntN(2) == 0
			r.Inputs, r.Replay, r.Predicted = [][]byte{nil, {}, {1, 255, 254, 4}}[rng.IntN(3):], rng.IntN(2) == 0, p2p.SeatSet(rng.IntN(8))
		}
		a.fill(&Frame{Tick: p2p.Tick{Status: p2p.Playing, InputFrame: rng.IntN(3) - 1, Frame: 7, Ticks: 1, Confirmed: 5, KeepFrom: 3, Next: 9000}, Requests: requests}, nil)
		a.Seats = []int{0, 2}[rng.IntN(3):]
		if want, _ := json.Marshal(&a); !a.usual() || string(a.appendTo(nil)) != string(want) {
			t.Fatalf("got %s\nwant %s", a.appendTo(nil), want)
		}
	}
}
