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

func fixture(t testing.TB) []byte { return stored(t, "testdata/v1.replay") }

func stored(t testing.TB, name string) []byte {
	t.Helper()
	file, err := os.ReadFile(name)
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

// goAbout demands that a reader which has reached its end can go back to each entry, and to each match's scenes.
func goAbout(t *testing.T, r *Reader, all []Entry) {
	for i, m := range r.Matches {
		if err := r.GoTo(r.StartFor(i, m.Last)); err != nil {
			t.Fatal(err)
		}
		if e, err := r.Next(); err != nil || e.Start == nil || e.Start.Match != m.Number || e.Index != i {
			t.Fatalf("match %d starts with %+v, %v", m.Number, e, err)
		}
		r.Scenes().Rewind(m.Number, m.First)
		for more := true; more; {
			scene, err := r.Scenes().Next(m.Number, m.Last)
			more = scene != nil
			if err != nil || more && (scene.Match != m.Number || scene.Frame > m.Last) {
				t.Fatalf("%+v has the scene %+v, %v", m, scene, err)
			}
		}
	}
	if len(all) == 0 {
		return
	}
	mark := r.starts[0].Mark
	for i, want := range all {
		err := r.GoTo(mark)
		if got, next := r.Next(); err != nil || next != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("entry %d is %+v, and was %+v: %v, %v", i, got, want, err, next)
		}
		mark = r.Mark()
	}
}

// FuzzReader takes its input both as a file and, to get past the checks, as records.
func FuzzReader(f *testing.F) {
	f.Add(fixture(f))
	f.Add(stored(f, "testdata/v2.replay"))
	f.Add([]byte("W\x00\x00\x01ab|S{}\n|F\x00\x00\x00\x00\x01\x01\x03buy\x00\x00\x00\x00\x00\x00|W\x00\x01\x00c|W\x01\x00\x01|E"))
	f.Add([]byte("S{\"frame\":1}\nab|F\x01\x02a\x00\x01\x00\x00\x00\x01n\x01d\x0112345678|S{\"wrong_from\":0,\"players\":[{}]}\n|D\x01|E"))
	text, _ := json.Marshal(header)
	f.Fuzz(func(t *testing.T, data []byte) {
		b := batch{bodies: slices.Clone(text), records: []queued{{kind: kindHeader, end: len(text)}}}
		for record := range bytes.FieldsFuncSeq(data, func(r rune) bool { return r == '|' }) {
			b.bodies = append(b.bodies, record[1:]...)
			b.records = append(b.records, queued{kind: record[0], end: len(b.bodies)})
		}
		framed := func(version string) []byte {
			var file bytes.Buffer
			out := framer{w: bufio.NewWriter(&file)}
			out.write([]byte(magic + version))
			_ = out.batch(b)
			return file.Bytes()
		}
		for _, file := range [][]byte{data, framed("\x00\x01"), framed("\x00\x02")} {
			r, all, err := entries(t, file)
			if err == nil {
				goAbout(t, r, all)
			}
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
