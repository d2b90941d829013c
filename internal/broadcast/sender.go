package broadcast

import (
	"encoding/binary"
	"slices"
	"time"
)

const (
	// A packet repeats the last one's bytes if they are no more than maxRepeat, so that a single loss needs no repair.
	maxRepeat = 96
	// When the stream pauses, a packet with no bytes tells those who have lost its end: the first after probeAfter,
	// and more for as long as anyone lacks something.
	probeAfter, probeEvery = 40 * time.Millisecond, 300 * time.Millisecond
	// repairSlack is added to a round trip, before a repair counts as lost.
	repairSlack = 60 * time.Millisecond
	// The same bytes are sent to everyone once shareFrom receivers have asked for them: they were lost before being copied.
	shareFrom = 3
)

// Transport carries a Sender's packets, and keeps none.
type Transport interface {
	Multicast(peers []int, packet []byte)
	Send(peer int, packet []byte)
	// Room is how many bytes may go to one peer alone just now.
	Room(peer int) int
	RTT(peer int) time.Duration
}

// Sender keeps the stream from the first byte that a receiver lacks. The caller bounds that, by Held and Remove.
type Sender struct {
	log         []byte
	start       uint64 // the offset of log
	last        span   // the new bytes of the last packet
	probeAt     time.Duration
	receivers   []*receiver
	repairs     [32]repair // the most recent
	repairCount int        // how many there have been

	packet []byte
	peers  []int
}

type receiver struct {
	peer     int
	begin    uint64 // it is sent nothing from before
	span            // what it is to get and has yet to acknowledge; the end counts only once it is finished
	finished bool
	gaps     []span

	// It has been sent what it lacked up to repaired, in a round of repairs that began at repairedAt.
	repaired   uint64
	repairedAt time.Duration
	// It has yet to acknowledge the offset goal, which was sent by goalAt.
	goal   uint64
	goalAt time.Duration
}

type repair struct {
	span
	at     time.Duration
	shared bool
}

// Write appends to the stream.
func (s *Sender) Write(b []byte) { s.log = append(s.log, b...) }

// End is how many bytes have been written.
func (s *Sender) End() uint64 { return s.start + uint64(len(s.log)) }

// Unsent reports whether some have yet to be sent for the first time.
func (s *Sender) Unsent() bool { return s.last.to < s.End() }

// Held is how many bytes are kept.
func (s *Sender) Held() int { return len(s.log) }

func (s *Sender) receiver(peer int) *receiver {
	if i := slices.IndexFunc(s.receivers, func(r *receiver) bool { return r.peer == peer }); i >= 0 {
		return s.receivers[i]
	}
	return nil
}

// Add makes a peer a receiver of what is written from now on, and returns the offset of that.
func (s *Sender) Add(now time.Duration, peer int) uint64 {
	s.receivers = append(s.receivers, &receiver{peer: peer, begin: s.End(), span: span{from: s.End()}, goalAt: now})
	return s.End()
}

// Finish ends the stream for a receiver, and returns where. It is still sent what it lacks up to there.
func (s *Sender) Finish(peer int) uint64 {
	r := s.receiver(peer)
	r.finished, r.to = true, s.End()
	return r.to
}

// Remove forgets a receiver.
func (s *Sender) Remove(peer int) {
	s.receivers = slices.DeleteFunc(s.receivers, func(r *receiver) bool { return r.peer == peer })
}

// Acked is the offset up to which a receiver has everything.
func (s *Sender) Acked(peer int) uint64 { return s.receiver(peer).from }

// Lag is for how long a receiver has lacked something that has been sent.
func (s *Sender) Lag(now time.Duration, peer int) time.Duration { return now - s.receiver(peer).goalAt }

// Receive takes a receiver's status, and reports whether that was well-formed.
func (s *Sender) Receive(peer int, status []byte) bool {
	acked, size := binary.Uvarint(status)
	r := s.receiver(peer)
	if size <= 0 || r == nil || acked < r.from {
		return size > 0
	}
	end := s.last.to
	if r.finished {
		end = r.to
	}
	r.from = max(r.from, min(acked, end))
	r.gaps = r.gaps[:0]
	var numbers []uint64
	for status = status[size:]; len(status) > 0; status = status[size:] {
		var n uint64
		n, size = binary.Uvarint(status)
		if size <= 0 || len(numbers) == 2*maxGaps {
			return false
		}
		numbers = append(numbers, min(n, end))
	}
	for at := r.from; len(numbers) >= 2 && at < end; numbers = numbers[2:] {
		gap := span{at + numbers[0], min(at+numbers[0]+numbers[1], end)}
		r.gaps = append(r.gaps, gap)
		at = gap.to
	}
	return true
}

// Flush sends the repairs that have been asked for, and new bytes while there is room. One packet may overdraw that.
func (s *Sender) Flush(now time.Duration, t Transport, room int) {
	oldest, lacking := s.last.from, false
	for _, r := range s.receivers {
		room -= s.repair(now, t, r, room)
		if r.from >= r.goal {
			r.goal, r.goalAt = s.last.to, now
		}
		oldest = min(oldest, r.from)
		lacking = lacking || !r.finished && r.from < s.last.to
	}
	s.log, s.start = s.log[oldest-s.start:], oldest
	for first := true; room > 0 && s.Unsent(); first = false {
		from := s.last.to
		if first && s.last.to-s.last.from <= maxRepeat {
			from = s.last.from
		}
		s.last = span{s.last.to, min(s.End(), from+maxData)}
		room -= s.multicast(t, span{from, s.last.to})
		s.probeAt = now + probeAfter
	}
	if lacking && now >= s.probeAt {
		s.multicast(t, span{s.last.to, s.last.to})
		s.probeAt = now + probeEvery
	}
}

// repair answers a receiver's last status, and returns how many bytes it has sent to everyone.
func (s *Sender) repair(now time.Duration, t Transport, r *receiver, sharedRoom int) (shared int) {
	if len(r.gaps) == 0 {
		return 0
	}
	patience, room := t.RTT(r.peer)+repairSlack, t.Room(r.peer)
	if now-r.repairedAt > patience {
		r.repaired, r.repairedAt = 0, now
	}
	for _, gap := range r.gaps {
		for from := max(gap.from, r.repaired); from < gap.to && room > 0; from = r.repaired {
			piece := span{from, min(gap.to, from+maxData)}
			r.repaired = piece.to
			asked, sent := s.recentRepairs(piece, now-patience)
			if sent {
				continue
			}
			share := asked+1 >= shareFrom && !r.finished && shared < sharedRoom
			s.repairs[s.repairCount%len(s.repairs)] = repair{piece, now, share}
			s.repairCount++
			if share {
				shared += s.multicast(t, piece)
			} else {
				t.Send(r.peer, s.pack(piece))
				room -= len(s.packet)
			}
		}
	}
	r.gaps = r.gaps[:0]
	return shared
}

// recentRepairs says how often some bytes have been sent again since a time, and whether to everyone.
func (s *Sender) recentRepairs(piece span, since time.Duration) (count int, shared bool) {
	for _, r := range s.repairs {
		if r.span == piece && r.at >= since {
			count, shared = count+1, shared || r.shared
		}
	}
	return count, shared
}

// multicast sends some bytes to all receivers but those that joined after them, and returns how many they are.
func (s *Sender) multicast(t Transport, piece span) int {
	s.peers = s.peers[:0]
	for _, r := range s.receivers {
		if !r.finished && r.begin <= piece.from {
			s.peers = append(s.peers, r.peer)
		}
	}
	if len(s.peers) > 0 {
		t.Multicast(s.peers, s.pack(piece))
	}
	return int(piece.to - piece.from)
}

func (s *Sender) pack(piece span) []byte {
	s.packet = append(binary.AppendUvarint(s.packet[:0], piece.from), s.log[piece.from-s.start:piece.to-s.start]...)
	return s.packet
}
