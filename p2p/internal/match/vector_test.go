package match

import (
	"testing"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/vector"
	"github.com/tandem/tandem/p2p/internal/match/control"
)

func TestMessageVectors(t *testing.T) {
	vector.Members[control.Message](t, "messages: every member, with values that mean nothing")
	vector.Pin(t, "the channels of inputs, control, entities, the game's datagrams and states", []byte{byte(control.InputChannel), byte(control.Channel), byte(control.EntityChannel), byte(control.DatagramChannel), byte(path.Bulk)})
	vector.Pin(t, "the forms of JSON and Raft", []byte{byte(control.JSON), byte(control.Raft)})
}

func TestVectorsOfAJoin(t *testing.T) {
	var v void
	host, joiner := pair(&v, false)
	host.Message(0, 2, vector.Pin(t, "hello: from member 2, for one seat in the game g", v.last()))
	joiner.Message(0, 1, vector.Pin(t, "welcome: from member 1, with the log", v.last()))
	if seated, err := joiner.Seated(); !seated || host.room.Other(2) == nil {
		t.Fatal(err)
	}

	// A compressor may change its output, so a chunk is only decoded.
	joiner.repairer.Unload()
	joiner.Tick(control.Interval)
	joiner.Message(control.Interval, 1, host.out.Encode(control.Message{Header: &control.Header{Transfer: 1, Size: 3}}))
	joiner.Deliver(control.Interval, path.Delivery{From: 1, Channel: path.Bulk, Payload: vector.Read(t, "chunk: the state abc, in transfer 1")[0]})
	joiner.Tick(control.Interval)
	if want := `{"Got":{"Transfer":1,"Bytes":3}}`; string(v.last()[envelopeSize:]) != want {
		t.Errorf("the chunk was answered by %q", v.last())
	}
}
