package record

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tandem/tandem/internal/replay"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/match/game"
)

// framed makes a replay of records that are parted by "|" and begin with their kind, as docs/formats.md describes.
func framed(h replay.Header, records []byte) []byte {
	file := []byte("TANDEM-REPLAY\n\x00\x02")
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	sum.Write(file)
	header, _ := json.Marshal(h)
	for record := range bytes.SplitSeq(slices.Concat([]byte("H"), header, []byte("|"), records), []byte("|")) {
		if len(record) == 0 {
			continue
		}
		for _, part := range [][]byte{binary.BigEndian.AppendUint32([]byte{record[0]}, uint32(len(record)-1)), record[1:]} {
			sum.Write(part)
			file = sum.Sum(append(file, part...))
		}
	}
	return file
}

// Any file that the reader accepts plays to its end, and a seek to any frame in it arrives.
func FuzzPlayback(f *testing.F) {
	const start, step, joins = `S{"players":[{"seat":1}]}` + "\nab", "\x02a\x00\x00\x00\x00", "\x00\x00\x01\x00\x03\x00\x01n\x00\x00\x0112345678"
	f.Add([]byte(start+"|F\x00"+step+joins+step+"|D\x02|E"), false, uint8(1))
	f.Add([]byte(start+"|F\x00"+step+step+`|S{"frame":5,"wrong_from":1}`+"\n|F\x05"+step+`|S{"match":1}`+"\n|F\x00"+joins), true, uint8(3))
	f.Add([]byte("S{}\n|D\x00|S{\"frame\":5}\n"), true, uint8(0))
	f.Fuzz(func(t *testing.T, records []byte, ready bool, target uint8) {
		rules := replay.StoredRules{
			Players: 2, MinPlayers: 1, TickRate: 10, Ready: ready, LoadTimeout: time.Minute, Topology: roster.Auto, AbsentAfter: time.Second, Timeout: time.Second,
		}
		reader, err := replay.Open(fstest.MapFS{"file": {Data: framed(replay.Header{Rules: rules}, records)}}, "file")
		if err != nil {
			t.Skip(err)
		}
		p := NewPlayback(reader, 1)
		var now time.Duration
		playUntil := func(what string, done func() bool) {
			for calls := 0; !done(); calls++ {
				var tick game.Tick
				now += time.Second
				if err := p.Advance(now, nil, &tick); err != nil || calls > 10+4*len(records) {
					t.Fatalf("%s, after %d calls: %v", what, calls, err)
				}
				answer(t, p, tick.Requests)
				_ = p.Loaded(now) // it fails unless a match is loading
				p.Stats(now)
			}
		}
		playUntil("no end", func() bool { return p.Ended() != nil })
		for _, m := range slices.Backward(p.Matches()) {
			for _, frame := range []int{m.Last, min(int(target), m.Last)} {
				if err := p.SeekMatch(m.Number, frame); err != nil {
					t.Fatal(err)
				}
				playUntil("the seek has not arrived", func() bool { return p.goal == nil })
			}
		}
	})
}

func answer(t *testing.T, p *Playback, requests []lockstep.Request) {
	for _, r := range requests {
		var err error
		switch r.Do {
		case lockstep.DoSave:
			err = p.Saved(r.Frame, 0)
		case lockstep.DoShare:
			err = p.Shared(0, r.Frame, nil)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}
