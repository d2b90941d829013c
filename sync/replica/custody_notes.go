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
	grants bool // there may be a grant among them, which must arrive before we leave
}

type note struct {
	from int
	data []byte
}

// Post sends a peer's agent a note, reliably and in order, unless it is too far behind.
func (c *Custody) Post(peer int, data []byte) bool { return c.tokens.post(peer, data) }

func (tk *tokens) post(peer int, data []byte) bool {
	if peer == tk.peers.self.Number {
		tk.inbox = append(tk.inbox, note{peer, data})
		return true
	}
	l := tk.peers.link(peer)
	if l == nil || tk.peers.trailing || len(data) > maxNote || l.notes.bytes+len(data) > maxNotes {
		return false
	}
	l.notes.push(data)
	l.notes.bytes += len(data)
	l.repeatSoon()
	return true
}

// drain appends a batch to a message.
func (n *notes) drain(message []byte) []byte {
	for n.len() > 0 && len(message) < batchBits/8 {
		data := n.pop()
		message = append(binary.AppendUvarint(message, uint64(len(data))), data...)
		n.bytes -= len(data)
	}
	n.grants = n.grants && n.len() > 0
	return message
}

func (tk *tokens) takeNotes(l *link, b []byte) bool {
	for count := 0; len(b) > 0 && tk.agent != nil; count++ {
		size, n := binary.Uvarint(b)
		if n <= 0 || size > uint64(len(b)-n) || count == maxOperations {
			tk.peers.blame(l, tooManyOperations)
			return false
		}
		tk.inbox = append(tk.inbox, note{l.Number, b[n:][:size]})
		b = b[n+int(size):]
	}
	return true
}

// ReadNotes calls take for each note that has come, those that we post to ourselves meanwhile included.
// That reports whether the note is well formed and, if it is a forgery, describes it for Config.Blame.
func (c *Custody) ReadNotes(take func(from int, note []byte) (ok bool, forgery string)) {
	c.tokens.readNotes(take)
}

func (tk *tokens) readNotes(take func(int, []byte) (bool, string)) {
	for i := 0; i < len(tk.inbox); i++ {
		n, l := tk.inbox[i], tk.peers.link(tk.inbox[i].from)
		if l == nil && n.from != tk.peers.self.Number {
			continue
		}
		ok, forgery := take(n.from, n.data)
		if !ok {
			tk.stats.Malformed++
		}
		if forgery != "" && l != nil {
			tk.peers.blame(l, forgery)
		}
	}
	clear(tk.inbox)
	tk.inbox = tk.inbox[:0]
}
