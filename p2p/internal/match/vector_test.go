package match

import (
	"testing"

	"github.com/tandem/tandem/internal/vector"
)

func TestMessageVectors(t *testing.T) {
	vector.Members[message](t, "messages: every member, with values that mean nothing")
	vector.Pin(t, "the channels of inputs, control, entities and the game's datagrams", []byte{byte(inputChannel), byte(controlChannel), byte(worldChannel), byte(datagramChannel)})
	vector.Pin(t, "the forms of JSON, Raft and a chunk", []byte{formJSON, formRaft, formChunk})
}

func TestVectorsOfAJoin(t *testing.T) {
	var v void
	host, joiner := pair(&v, false)
	host.Message(0, 2, vector.Pin(t, "hello: from member 2, for one seat in the game g", v.last()))
	joiner.Message(0, 1, vector.Pin(t, "welcome: from member 1, with the log", v.last()))
	if seated, err := joiner.Seated(); !seated || host.other(2) == nil {
		t.Fatal(err)
	}

	// A compressor may change its output, so a chunk is only decoded.
	joiner.unload()
	joiner.Tick(watchEvery)
	joiner.Message(watchEvery, 1, host.encode(message{Offer: &stateOffer{Transfer: 1, Size: 3}}))
	joiner.Message(watchEvery, 1, vector.Read(t, "chunk: the state abc, in transfer 1 of lineage 1")[0])
	if want := `{"Got":{"Transfer":1,"Bytes":3}}`; string(v.last()[envelopeSize:]) != want {
		t.Errorf("the chunk was answered by %q", v.last())
	}
}
