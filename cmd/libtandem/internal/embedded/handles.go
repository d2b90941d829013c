package embedded

import "sync"

// maxPeers is far more than an editor's windows, and stops a game that forgets to close before it runs out of sockets.
const maxPeers = 256

// Handles names a process's peers. Each entry also has what the C side keeps for it.
type Handles[T any] struct {
	mu      sync.RWMutex
	last    uint64
	entries map[uint64]*Entry[T]
}

// Entry is one open peer.
type Entry[T any] struct {
	*Peer
	Extra T
}

// Add returns a handle, which is never 0.
func (h *Handles[T]) Add(p *Peer, extra T) (uint64, *Error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.entries) == maxPeers {
		return 0, Fail(Busy, "%d peers are open; close some", maxPeers)
	}
	if h.entries == nil {
		h.entries = map[uint64]*Entry[T]{}
	}
	h.last++
	h.entries[h.last] = &Entry[T]{p, extra}
	return h.last, nil
}

// Find fails for a handle that is not open.
func (h *Handles[T]) Find(handle uint64) (*Entry[T], *Error) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.find(handle)
}

// Remove is Find, after which the handle is no longer open.
func (h *Handles[T]) Remove(handle uint64) (*Entry[T], *Error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	defer delete(h.entries, handle)
	return h.find(handle)
}

func (h *Handles[T]) find(handle uint64) (*Entry[T], *Error) {
	if e := h.entries[handle]; e != nil {
		return e, nil
	}
	return nil, Fail(BadHandle, "%d is not an open peer", handle)
}

// CrashAll is for a panic in the background, which says nothing of whose it was.
func (h *Handles[T]) CrashAll(cause error) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for _, e := range h.entries {
		e.crash(cause)
	}
}
