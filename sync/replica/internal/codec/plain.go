package codec

import (
	"math/bits"
	"strings"

	"github.com/tandem/tandem/internal/wire"
)

// writeLong writes any int64: the width of its zigzag form, and then that form.
func writeLong(w *wire.BitWriter, n int64) {
	u := uint64(n<<1 ^ n>>63)
	width := uint(bits.Len64(u))
	w.Uint(int(width), 2)
	w.Bits(uint32(u), min(width, 32))
	w.Bits(uint32(u>>32), max(width, 32)-32)
}

func readLong(r *wire.BitReader) int64 {
	width := uint(readCount(r, 2, 64))
	u := uint64(r.Bits(min(width, 32)))
	u |= uint64(r.Bits(max(width, 32)-32)) << 32
	return int64(u>>1) ^ -int64(u&1)
}

// readCount reads a Uint of at most limit.
func readCount(r *wire.BitReader, k uint, limit int) int {
	n := r.Uint(k)
	if n > limit {
		r.Fail()
		return 0
	}
	return n
}

// checkRange fails r unless n is in f's range, and returns a number that is.
func (f *field) checkRange(r *wire.BitReader, n int64) int64 {
	if n < f.lo || n > f.hi {
		r.Fail()
		return f.lo
	}
	return n
}

func (f *field) write(w *wire.BitWriter, v Value) {
	if f.size == 0 {
		f.writeBlob(w, v.Blobs[f.at], "")
	} else {
		f.writeWhole(w, f.ints(v))
	}
}

func (f *field) read(r *wire.BitReader, v Value) {
	if f.size == 0 {
		v.Blobs[f.at] = f.readBlob(r, "")
	} else {
		f.readWhole(r, f.ints(v))
	}
}

// writeWhole writes the ints of a field without a baseline.
func (f *field) writeWhole(w *wire.BitWriter, ints []int32) {
	switch f.form {
	case wide:
		writeLong(w, join(ints))
		return
	case rotation:
		w.Bits(uint32(ints[0]), headerBits)
		ints = ints[1:]
	}
	for _, n := range ints {
		w.Bits(uint32(int64(n)-f.lo), f.width)
	}
}

func (f *field) readWhole(r *wire.BitReader, ints []int32) {
	switch f.form {
	case wide:
		split(ints, f.checkRange(r, readLong(r)))
		return
	case rotation:
		ints[0] = int32(r.Bits(headerBits))
		ints = ints[1:]
	}
	for i := range ints {
		ints[i] = int32(f.checkRange(r, f.lo+int64(r.Bits(f.width))))
	}
}

// Up to this width, a number is no longer than its difference would be.
const narrow = 6

// writeChange writes ints that are known to differ from old.
func (f *field) writeChange(w *wire.BitWriter, ints, old []int32) {
	switch {
	case f.form == wide:
		writeLong(w, join(ints)-join(old))
	case f.size == 1 && f.width == 1: // it has only one other value
	case f.form == rotation, f.width <= narrow:
		f.writeWhole(w, ints)
	default:
		for i, n := range ints {
			if f.size > 1 && !w.Bool(n != old[i]) {
				continue
			}
			// The difference is sent only if its code is no longer than the whole number.
			if step, reach := int64(n)-int64(old[i]), int64(1)<<(f.width/2); w.Bool(-reach < step && step < reach) {
				w.Int(int(step), 2)
			} else {
				f.writeWhole(w, ints[i:i+1])
			}
		}
	}
}

func (f *field) readChange(r *wire.BitReader, ints, old []int32) {
	switch {
	case f.form == wide:
		split(ints, f.checkRange(r, join(old)+readLong(r)))
	case f.size == 1 && f.width == 1:
		ints[0] = int32(f.lo + f.hi - int64(old[0]))
	case f.form == rotation, f.width <= narrow:
		f.readWhole(r, ints)
	default:
		for i := range ints {
			switch {
			case f.size > 1 && !r.Bool():
				ints[i] = old[i]
			case r.Bool():
				ints[i] = int32(f.checkRange(r, int64(old[i])+int64(r.Int(2))))
			default:
				f.readWhole(r, ints[i:i+1])
			}
		}
	}
}

// writeBlob writes a blob against an older one, which may be empty:
//
//	text:  old bytes dropped from the end (if there were any), bytes added, those bytes
//	list:  old items after those that stay (likewise), items that follow; for each, a bit if it is
//	       the old one in that place (if there was one), or else the item
//	ring:  how far the first number moved, a bit if the old items from there on
//	       are kept, items added, those items
func (f *field) writeBlob(w *wire.BitWriter, blob, old string) {
	switch f.form {
	case text:
		kept := 0
		for kept < min(len(blob), len(old)) && blob[kept] == old[kept] {
			kept++
		}
		if old != "" {
			w.Uint(len(old)-kept, 0)
		}
		w.Uint(len(blob)-kept, 3)
		for i := kept; i < len(blob); i++ {
			w.Bits(uint32(blob[i]), 8)
		}
	case list:
		if old != "" {
			for rest := old; old != "" && strings.HasPrefix(blob, f.item.next(&rest)); old = rest {
				f.item.next(&blob)
			}
			w.Uint(f.item.count(old), 0)
		}
		f.item.writeItems(w, blob, old)
	case ring:
		first, items := openRing(blob)
		oldFirst, oldItems := openRing(old)
		writeLong(w, first-oldFirst)
		items, continues := strings.CutPrefix(items, f.itemsLeft(oldItems, first-oldFirst))
		w.Bool(continues)
		f.item.writeItems(w, items, "")
	}
}

func (f *field) readBlob(r *wire.BitReader, old string) string {
	switch f.form {
	case text:
		if old != "" {
			old = old[:len(old)-readCount(r, 0, len(old))]
		}
		blob := []byte(old)
		for n := readCount(r, 3, f.MaxLen-len(old)); n > 0 && !r.Failed(); n-- {
			blob = append(blob, byte(r.Bits(8)))
		}
		return string(blob)
	case list:
		kept := f.item.count(old)
		if old != "" {
			kept -= readCount(r, 0, kept)
		}
		rest := f.item.skip(old, kept)
		return string(f.item.readItems(r, []byte(old[:len(old)-len(rest)]), rest, f.MaxLen-kept))
	}
	first, items := openRing(old)
	moved := readLong(r)
	first += moved
	items = f.itemsLeft(items, moved)
	if !r.Bool() {
		items = ""
	}
	blob := f.item.readItems(r, beginRing(first, items), "", f.MaxLen+RingSlack-f.item.count(items))
	if first < 1 || first > maxExact {
		r.Fail()
	}
	if len(blob) == numberSize || r.Failed() {
		return ""
	}
	return string(blob)
}

// itemsLeft returns a ring's items that are left once its first number has moved.
func (f *field) itemsLeft(items string, moved int64) string {
	if moved < 0 || moved > int64(f.MaxLen+RingSlack) {
		return ""
	}
	return f.item.skip(items, int(moved))
}

func (f *field) writeItems(w *wire.BitWriter, items, old string) {
	w.Uint(f.count(items), 1)
	for items != "" {
		switch item, was := f.next(&items), f.next(&old); {
		case was != "" && w.Bool(item == was):
		case f.form == text:
			f.writeBlob(w, item[lengthSize:], "")
		default:
			ints := itemInts(item)
			f.writeWhole(w, ints[:f.size])
		}
	}
}

func (f *field) readItems(r *wire.BitReader, blob []byte, old string, limit int) []byte {
	for n := readCount(r, 1, limit); n > 0 && !r.Failed(); n-- {
		switch was := f.next(&old); {
		case was != "" && r.Bool():
			blob = append(blob, was...)
		case f.form == text:
			blob = appendText(blob, f.readBlob(r, ""))
		default:
			var ints [4]int32
			f.readWhole(r, ints[:f.size])
			blob = appendInts(blob, ints[:f.size])
		}
	}
	return blob
}
