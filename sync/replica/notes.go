package replica

import "encoding/binary"

// Notes pass between the agents of two worlds. In a structure message each follows its length, a
// uvarint. They lie on whole bytes, so that many alike compress well.

const (
	// maxNotes is the most bytes that wait for one peer, and maxNote the size of one: several
	// snapshots of the largest group.
	maxNotes, maxNote = 16 << 20, 3 << 20
)

type notes struct {
	queue[[]byte]
	bytes  int
	grants bool // there may be one among them
}

type note struct {
	from int
	data []byte
}

// Post implements custody.Keeper.
func (k keeper) Post(peer int, data []byte) bool {
	if peer == k.self.Number {
		k.inbox = append(k.inbox, note{peer, data})
		return true
	}
	l := k.link(peer)
	if l == nil || k.live != nil || len(data) > maxNote || l.notes.bytes+len(data) > maxNotes {
		return false
	}
	l.notes.push(data)
	l.notes.bytes, l.hurry = l.notes.bytes+len(data), hurryTicks
	return true
}

// drain appends a batch to a message.
func (n *notes) drain(message []byte) []byte {
	for n.len() > 0 && len(message) < batchBits/8 {
		data := n.pop()
		message, n.bytes = append(binary.AppendUvarint(message, uint64(len(data))), data...), n.bytes-len(data)
	}
	return message
}

func (w *World) takeNotes(l *link, b []byte) bool {
	for count := 0; len(b) > 0 && w.agent != nil; count++ {
		size, n := binary.Uvarint(b)
		if n <= 0 || size > uint64(len(b)-n) || count == maxOperations {
			w.blame(l, tooManyOperations)
			return false
		}
		w.inbox, b = append(w.inbox, note{l.Number, b[n:][:size]}), b[n+int(size):]
	}
	return true
}

// consultAgent gives the agent its notes, those that it posts to itself meanwhile included.
func (w *World) consultAgent() {
	if w.agent == nil {
		return
	}
	w.agent.Begin()
	for i := 0; i < len(w.inbox); i++ {
		if n := w.inbox[i]; (n.from == w.self.Number || w.link(n.from) != nil) && !w.agent.Note(n.from, n.data) {
			w.stats.Malformed++
		}
	}
	clear(w.inbox)
	w.inbox = w.inbox[:0]
	w.agent.Begun()
}
