package codec

import (
	"encoding/binary"
	"fmt"
	"iter"
	"strings"
	"sync"
)

// In memory, a list is its items end to end. An item is its ints, or a length
// and that many bytes. A ring is empty, or the number of its oldest item and
// then a list of bytes. Ints and lengths take four bytes, little-endian.
const (
	lengthSize = 4
	numberSize = 8
	maxEvent   = 256 // bytes
)

func appendText(blob []byte, text string) []byte {
	return append(binary.LittleEndian.AppendUint32(blob, uint32(len(text))), text...)
}

func appendInts(blob []byte, ints []int32) []byte {
	for _, n := range ints {
		blob = binary.LittleEndian.AppendUint32(blob, uint32(n))
	}
	return blob
}

func word(s string) uint32 { return binary.LittleEndian.Uint32([]byte(s[:4])) }

func itemInts(item string) (ints [4]int32) {
	for i := range len(item) / 4 {
		ints[i] = int32(word(item[4*i:]))
	}
	return ints
}

// next cuts the first item, of field f, off a list. It is "" at the end.
func (f *field) next(items *string) (item string) {
	if *items == "" {
		return ""
	}
	size := 4 * f.size
	if f.form == text {
		size = lengthSize + int(word(*items))
	}
	item = (*items)[:size]
	*items = (*items)[size:]
	return item
}

func (f *field) count(items string) (n int) {
	for f.next(&items) != "" {
		n++
	}
	return n
}

func (f *field) skip(items string, n int) string {
	for range n {
		f.next(&items)
	}
	return items
}

func (f *field) storeText(dst Value, text string) error {
	if err := f.checkLen(len(text)); err != nil {
		return err
	}
	if dst.Blobs[f.at] != text {
		dst.Blobs[f.at] = strings.Clone(text)
	}
	return nil
}

// listBuffers holds the buffers in which lists are built. Most lists turn out to be
// unchanged, and then cost no allocation.
var listBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (f *field) storeList(dst Value, n int, add func(blob []byte, i int) ([]byte, error)) (err error) {
	if err := f.checkLen(n); err != nil {
		return err
	}
	buffer := listBuffers.Get().(*[]byte)
	defer listBuffers.Put(buffer)
	*buffer = (*buffer)[:0]
	for i := range n {
		*buffer, err = add(*buffer, i)
		if err != nil {
			return fmt.Errorf("item %d: %w", i, err)
		}
	}
	if dst.Blobs[f.at] != string(*buffer) {
		dst.Blobs[f.at] = string(*buffer)
	}
	return nil
}

func openRing(blob string) (first int64, items string) {
	if blob == "" {
		return 1, ""
	}
	return int64(binary.LittleEndian.Uint64([]byte(blob[:numberSize]))), blob[numberSize:]
}

func beginRing(first int64, items string) []byte {
	return append(binary.LittleEndian.AppendUint64(nil, uint64(first)), items...)
}

// Ring returns the index in Blobs of the event ring with that name.
func (l *Layout) Ring(name string) (blob int, ok bool) {
	for i := range l.fields {
		if f := &l.fields[i]; f.form == ring && f.Name == name {
			return f.at, true
		}
	}
	return 0, false
}

// RingSlack is how many items an event ring can hold beyond its MaxLen, until Trim takes them out.
const RingSlack = 1024

func (l *Layout) ringAt(blob int) *field {
	for i := range l.fields {
		if f := &l.fields[i]; f.form == ring && f.at == blob {
			return f
		}
	}
	return nil
}

// Push adds an item to an event ring, whose oldest gives way if even the slack is used up.
// Its error is an ErrValue.
func (l *Layout) Push(v Value, blob int, item []byte) error {
	f := l.ringAt(blob)
	if f == nil {
		return fmt.Errorf("%w: blob %d of component %q is not an event ring", ErrValue, blob, l.name)
	}
	if err := f.item.checkLen(len(item)); err != nil {
		return fieldError(ErrValue, l.name, f.Name, err)
	}
	first, items := openRing(v.Blobs[blob])
	if f.item.count(items) == f.MaxLen+RingSlack {
		first++
		items = f.item.skip(items, 1)
	}
	v.Blobs[blob] = string(appendText(beginRing(first, items), string(item)))
	return nil
}

// Trim takes out of an event ring the items beyond its MaxLen, oldest first, as far as their numbers
// are at most upTo. It returns how many it has taken, and how many are still beyond.
func (l *Layout) Trim(v Value, blob, upTo int) (taken, beyond int) {
	f := l.ringAt(blob)
	first, items := openRing(v.Blobs[blob])
	beyond = max(0, f.item.count(items)-f.MaxLen)
	taken = max(0, min(beyond, upTo-int(first-1)))
	if taken > 0 {
		v.Blobs[blob] = string(beginRing(first+int64(taken), f.item.skip(items, taken)))
	}
	return taken, beyond - taken
}

// Oldest returns the number of an event ring's first item.
func Oldest(ring string) int {
	first, _ := openRing(ring)
	return int(first)
}

// Items yields an event ring's items, oldest first, with their numbers. The
// first ever pushed is number 1.
func Items(ring string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		event := field{form: text}
		for n, items := openRing(ring); items != ""; n++ {
			if !yield(int(n), event.next(&items)[lengthSize:]) {
				return
			}
		}
	}
}
