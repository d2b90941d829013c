package codec

import (
	"encoding/binary"
	"math"
)

// The stored form of a value is what replays hold, so it must never change, whatever becomes of the records that are
// sent. docs/formats.md specifies it. It is the change from an earlier value: a bit for each field, and then the fields that
// differ. Numbers are differences, and text and lists are whole. An event ring is left out.

// Stored reads bytes that may have come from anywhere. Once it has failed, it gives only zeros.
type Stored struct {
	Rest   []byte
	Failed bool
}

// Number reads a uvarint.
func (r *Stored) Number(most uint64) uint64 {
	n, size := binary.Uvarint(r.Rest)
	r.Failed = r.Failed || size <= 0 || n > most
	if r.Failed {
		return 0
	}
	r.Rest = r.Rest[size:]
	return n
}

// Signed reads a zigzag varint.
func (r *Stored) Signed() int64 {
	n := r.Number(math.MaxUint64)
	return int64(n>>1) ^ -int64(n&1)
}

// Text reads a length and so many bytes.
func (r *Stored) Text(most int) []byte { return r.take(int(r.Number(uint64(most)))) }

func (r *Stored) take(n int) (b []byte) {
	r.Failed = r.Failed || n > len(r.Rest)
	if !r.Failed {
		b = r.Rest[:n:n]
		r.Rest = r.Rest[n:]
	}
	return b
}

// AppendText writes what Text reads.
func AppendText[T string | []byte](b []byte, text T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

// AppendStored writes the change from was to now.
func (l *Layout) AppendStored(b []byte, was, now Value) []byte {
	flags := len(b)
	b = append(b, make([]byte, (len(l.fields)+7)/8)...)
	for i := range l.fields {
		f := &l.fields[i]
		if f.form == ring || f.same(was, now) {
			continue
		}
		b[flags+i/8] |= 1 << (i % 8)
		switch f.form {
		case text:
			b = AppendText(b, now.Blobs[f.at])
		case list:
			b = f.appendStoredList(b, now.Blobs[f.at])
		default:
			b = appendDifferences(b, f.ints(was), f.ints(now))
		}
	}
	return b
}

func appendDifferences(b []byte, was, now []int32) []byte {
	for i, n := range now {
		b = binary.AppendVarint(b, int64(n-was[i]))
	}
	return b
}

func (f *field) appendStoredList(b []byte, items string) []byte {
	b = binary.AppendUvarint(b, uint64(f.item.count(items)))
	for items != "" {
		item := f.item.next(&items)
		if f.item.form == text {
			b = AppendText(b, item[lengthSize:])
			continue
		}
		var zeros [4]int32
		ints := itemInts(item)
		b = appendDifferences(b, zeros[:], ints[:f.item.size])
	}
	return b
}

// ReadStored makes in v the change that AppendStored wrote. It fails r if that leaves a field out of range, and v
// then means nothing.
func (l *Layout) ReadStored(r *Stored, v Value) {
	flags := r.take((len(l.fields) + 7) / 8)
	for i := 0; i < len(l.fields) && !r.Failed; i++ {
		f := &l.fields[i]
		switch {
		case flags[i/8]>>(i%8)&1 == 0:
		case f.form == ring:
			r.Failed = true
		case f.form == text:
			v.Blobs[f.at] = string(r.Text(f.MaxLen))
		case f.form == list:
			v.Blobs[f.at] = f.readStoredList(r)
		default:
			readDifferences(r, f.ints(v))
		}
		r.Failed = r.Failed || f.size > 0 && !f.holds(f.ints(v))
	}
}

func readDifferences(r *Stored, ints []int32) {
	for i := range ints {
		ints[i] += int32(r.Signed())
	}
}

func (f *field) readStoredList(r *Stored) string {
	var blob []byte
	for n := r.Number(uint64(f.MaxLen)); n > 0 && !r.Failed; n-- {
		if f.item.form == text {
			blob = appendText(blob, string(r.Text(f.item.MaxLen)))
			continue
		}
		var item [4]int32
		ints := item[:f.item.size]
		readDifferences(r, ints)
		r.Failed = r.Failed || !f.item.holds(ints)
		blob = appendInts(blob, ints)
	}
	return string(blob)
}

// holds reports whether a field's ints are in its range.
func (f *field) holds(ints []int32) bool {
	switch f.form {
	case wide:
		return join(ints) >= f.lo && join(ints) <= f.hi
	case rotation:
		if ints[0]>>headerBits != 0 {
			return false
		}
		ints = ints[1:]
	}
	for _, n := range ints {
		if int64(n) < f.lo || int64(n) > f.hi {
			return false
		}
	}
	return true
}
