package main

// #include "entry.h"
import "C"

import (
	"strings"
	"unsafe"

	"github.com/tandem/tandem/cmd/libtandem/internal/embedded"
)

// blockSize holds a usual tick several times over.
const blockSize = 16 << 10

// arena is C memory that a result points into, since C may keep no pointer to Go's. Only its first block outlasts a reset.
type arena struct {
	blocks []unsafe.Pointer
	rest   []byte // of the last
}

func (a *arena) reset() {
	if len(a.blocks) == 0 {
		a.blocks = append(a.blocks, C.malloc(blockSize))
	}
	for _, b := range a.blocks[1:] {
		C.free(b)
	}
	a.blocks, a.rest = a.blocks[:1], unsafe.Slice((*byte)(a.blocks[0]), blockSize)
}

func (a *arena) free() {
	for _, b := range a.blocks {
		C.free(b)
	}
	*a = arena{}
}

// take returns zeros, aligned for any field.
func (a *arena) take(size int) []byte {
	size = (size + 7) &^ 7
	if size > len(a.rest) {
		n := max(size, blockSize)
		a.blocks = append(a.blocks, C.malloc(C.size_t(n)))
		a.rest = unsafe.Slice((*byte)(a.blocks[len(a.blocks)-1]), n)
	}
	taken := a.rest[:size]
	a.rest = a.rest[size:]
	clear(taken)
	return taken
}

// array returns nil for no items.
func array[T any](a *arena, count int) []T {
	if count == 0 {
		return nil
	}
	var item T
	return unsafe.Slice((*T)(unsafe.Pointer(&a.take(count * int(unsafe.Sizeof(item)))[0])), count)
}

// bytes copies them, with a NUL after. Only nil becomes NULL.
func (a *arena) bytes(b []byte) C.tandem_bytes {
	if b == nil {
		return C.tandem_bytes{}
	}
	room := a.take(len(b) + 1)
	copy(room, b)
	return C.tandem_bytes{data: (*C.uint8_t)(&room[0]), size: C.size_t(len(b))}
}

func (a *arena) text(s string) *C.char {
	room := a.take(len(s) + 1)
	copy(room, s)
	return (*C.char)(unsafe.Pointer(&room[0]))
}

// putText fills a C array with a string, cut between two characters if need be.
func putText(out []C.char, s string) {
	s = strings.ToValidUTF8(s[:min(len(s), len(out)-1)], "")
	out[copy(unsafe.Slice((*byte)(unsafe.Pointer(&out[0])), len(out)), s)] = 0
}

// view returns an array of the game's, without copying it.
func view[T any](name string, first *T, count, most int64) ([]T, *embedded.Error) {
	switch {
	case count < 0 || count > most:
		return nil, embedded.Fail(embedded.InvalidParams, "the length of %s is %d; it is from 0 to %d", name, count, most)
	case first == nil && count > 0:
		return nil, null(name)
	}
	return unsafe.Slice(first, count), nil
}
