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

// Post sends a peer's agent a note, reliably and in order, unless it is too far behind.
func (c *Custody) Post(peer int, data []byte) bool {
	if peer == c.peers.self.Number {
		c.tokens.inbox = append(c.tokens.inbox, note{peer, data})
		return true
	}
	l := c.peers.link(peer)
	if l == nil || c.peers.trailing || len(data) > maxNote || l.notes.bytes+len(data) > maxNotes {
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

func (tk *tokens) takeNotes(l *link, b []byte) bool {
	for count := 0; len(b) > 0 && tk.agent != nil; count++ {
		size, n := binary.Uvarint(b)
		if n <= 0 || size > uint64(len(b)-n) || count == maxOperations {
			tk.peers.blame(l, tooManyOperations)
			return false
		}
		tk.inbox, b = append(tk.inbox, note{l.Number, b[n:][:size]}), b[n+int(size):]
	}
	return true
}

// ReadNotes calls take for each note that has come, those that we post to ourselves meanwhile included.
// That reports whether the note was well formed.
func (c *Custody) ReadNotes(take func(from int, note []byte) bool) {
	tk := &c.tokens
	for i := 0; i < len(tk.inbox); i++ {
		if n := tk.inbox[i]; (n.from == c.peers.self.Number || c.peers.link(n.from) != nil) && !take(n.from, n.data) {
			c.stats.Malformed++
		}
	}
	clear(tk.inbox)
	tk.inbox = tk.inbox[:0]
}

// Blame tells Config.Blame of a peer.
func (c *Custody) Blame(peer int, what string) {
	if l := c.peers.link(peer); l != nil {
		c.peers.blame(l, what)
	}
}
