package replay

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func fixture(t testing.TB) []byte {
	t.Helper()
	file, err := os.ReadFile("testdata/v1.replay")
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// entries demands that a file which is accepted can be read to its end.
func entries(t testing.TB, file []byte) (*Reader, []Entry, error) {
	t.Helper()
	r, err := read(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return nil, nil, err
	}
	for all := []Entry{}; ; {
		e, err := r.Next()
		if errors.Is(err, io.EOF) {
			return r, all, nil
		} else if err != nil {
			t.Fatal(err)
		}
		all = append(all, e)
	}
}

func TestEveryPrefixPlaysUpToTheCut(t *testing.T) {
	file := fixture(t)
	r, whole, err := entries(t, file)
	if err != nil || r.Cut {
		t.Fatal(r, err)
	}
	most := -1
	for n := range file {
		r, got, err := entries(t, file[:n])
		if err != nil && most < 0 && errors.Is(err, errCut) {
			continue // in the header
		}
		if err != nil || !r.Cut || len(got) < most || !reflect.DeepEqual(got, whole[:len(got)]) {
			t.Fatalf("%d bytes give %d entries, after %d: %v", n, len(got), most, err)
		}
		most = len(got)
	}
	if most != len(whole) {
		t.Errorf("all but the last byte gives %d of %d entries", most, len(whole))
	}
}

func TestEveryDamagedByteIsRefused(t *testing.T) {
	file := fixture(t)
	for i := range file {
		want := "damaged"
		if i < len(magic) {
			want = "not a Tandem replay"
		} else if i < len(magic)+2 {
			want = "use a newer one"
		}
		file[i] ^= 0x10
		if _, _, err := entries(t, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("byte %d: got %v, want %q", i, err, want)
		}
		file[i] ^= 0x10
	}
	if _, _, err := entries(t, append(file, 1)); err == nil {
		t.Error("a byte after the end was accepted")
	}
}

func TestZerosFromAPowerFailureAreACut(t *testing.T) {
	file := fixture(t)
	file = append(file[:len(file)-headSize-2*checkSize], make([]byte, 4096)...)
	if r, _, err := entries(t, file); err != nil || !r.Cut {
		t.Error(r, err)
	}
	if _, _, err := entries(t, append(file, 1)); err == nil {
		t.Error("a hole was accepted")
	}
}

// FuzzReader takes its input both as a file and, to get past the checks, as records.
func FuzzReader(f *testing.F) {
	f.Add(fixture(f))
	f.Add([]byte("S{\"frame\":1}\nab|F\x01\x02a\x00\x01\x00\x00\x00\x01n\x01d\x0112345678|S{\"wrong_from\":0,\"players\":[{}]}\n|D\x01|E"))
	text, _ := json.Marshal(header)
	f.Fuzz(func(t *testing.T, data []byte) {
		b := batch{bodies: slices.Clone(text), records: []queued{{kind: kindHeader, end: len(text)}}}
		for record := range bytes.FieldsFuncSeq(data, func(r rune) bool { return r == '|' }) {
			b.bodies = append(b.bodies, record[1:]...)
			b.records = append(b.records, queued{kind: record[0], end: len(b.bodies)})
		}
		var framed bytes.Buffer
		out := framer{w: bufio.NewWriter(&framed)}
		out.write([]byte(magic + "\x00\x01"))
		_ = out.batch(b)
		for _, file := range [][]byte{data, framed.Bytes()} {
			_, all, _ := entries(t, file)
			frame := -1
			for _, e := range all {
				switch {
				case e.Start != nil:
					frame = e.Start.Frame
				case frame < 0 || !e.Finished && e.Step.Frame != frame:
					t.Fatalf("in state %d came %+v", frame, e)
				case e.Finished:
					frame = -1
				default:
					frame++
				}
			}
		}
	})
}
