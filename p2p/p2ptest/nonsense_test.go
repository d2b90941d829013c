//go:build !race

package p2ptest_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/internal/conduit"
	"github.com/tandem/tandem/internal/delta"
	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/tokenwire"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

// What a member with altered code might send, spelt out as docs/protocol.md has it.

const (
	inputChannel path.Channel = iota + 1
	controlChannel
	worldChannel
	datagramChannel
)

const (
	formJSON byte = iota
	formRaft
)

// forger sends from one member to another.
type forger struct{ from, to *member }

func (f forger) send(channel path.Channel, payload []byte) {
	f.from.Machine().Forge(f.to.Machine().ID(), channel, payload)
}

func (f forger) post(form byte, body []byte) {
	f.send(path.Stream, append(binary.BigEndian.AppendUint32([]byte{form}, f.from.Machine().Roster().Lineage), body...))
}

func (f forger) say(format string, args ...any) { f.post(formJSON, fmt.Appendf(nil, format, args...)) }

func (f forger) raft(m *pb.Message) {
	m.To = new(uint64(f.to.Machine().ID()))
	b, _ := proto.MarshalOptions{}.MarshalAppend([]byte{0}, m)
	f.post(formRaft, b)
}

// offer sends one input, which claims to be the first of count.
func (f forger) offer(version, base, seat, ahead, count int) {
	var w wire.BitWriter
	w.Uint(version, 2)
	w.Bits(uint32(base), 16)
	w.Bits(0b1010, 4) // no header; a run, of offers, coded against nothing
	w.Uint(seat, 0)
	w.Int(ahead, 2)
	w.Uint(count, 3)
	delta.Write(&w, nil, []byte("forged"))
	w.Bool(false)
	f.send(inputChannel, w.Finish())
}

func (f forger) version() int { return f.from.Machine().Roster().Version }

// structure sends the first message of that lane, which claims a size. The sender must own no entity.
func (f forger) structure(size int, stored []byte) {
	const hasChunks, isCompressed = 2, 8
	first, messages := uint64(1), byte(1)
	if f.to.Rules().Topology == p2p.Served { // the link has been in use, so the next numbers have to be guessed
		first, messages = 900, 8
	}
	for number := range messages {
		seq := first + uint64(number)
		packet := binary.AppendUvarint([]byte{byte(seq<<3) | hasChunks, byte(seq >> 5), 0}, seq)
		if size == len(stored) {
			packet = append(packet, 0, number+1)
		} else {
			packet = binary.AppendUvarint(append(packet, isCompressed, number+1), uint64(size))
		}
		f.send(worldChannel, append(binary.AppendUvarint(packet, uint64(len(stored))), stored...))
	}
}

// operations sends a structure message of a tick. With an interval of 0 it holds notes.
func (f forger) operations(tick, interval int, write func(*wire.BitWriter)) {
	var w wire.BitWriter
	w.Bits(uint32(tick), 32)
	w.Bits(uint32(interval), 16)
	write(&w)
	message := w.Finish()
	f.structure(len(message), message)
}

// note sends a handoff note in a giver's name.
func (f forger) note(kind uint32, giver int) {
	var head wire.BitWriter
	head.Bits(kind, 5)
	head.Uint(0, 2)
	tokenwire.WriteToken(&head, authority.Token{Epoch: authority.Epoch{Handoffs: 1}, Owner: authority.Holder{Peer: f.to.Room.Peer()}, Giver: authority.Holder{Peer: giver}}, authority.Token{})
	head.Bool(false)
	tokenwire.WriteName(&head, uint64(1<<32|1))
	b := head.Finish()
	f.operations(1, 0, func(w *wire.BitWriter) { w.Append(append([]byte{byte(len(b) + 1), byte(len(b))}, b...), 8*len(b)+16) })
}

// chunk sends a zstd frame as the first of a transfer.
func (f forger) chunk(transfer byte, frame []byte) {
	c := conduit.New(conduit.Config{})
	_, _ = c.Queue(conduit.Ordered, append([]byte{0}, frame...))
	packet, _ := c.Begin(0, false)
	f.send(path.Bulk, append([]byte{0, 0, 0, 0, transfer}, packet...))
}

// zeros is a zstd frame of so many blocks of 128 KiB, four bytes each, that does not declare its size.
func zeros(blocks int, window byte) []byte {
	frame := append([]byte{0x28, 0xb5, 0x2f, 0xfd, 0, (window - 10) << 3}, bytes.Repeat([]byte{2, 0, 0x10, 0}, blocks)...)
	frame[len(frame)-4] |= 1 // the last
	return frame
}

func manyOf(element string) string { return "[" + strings.Repeat(element+",", 80_000) + element + "]" }

// nonsense is one kind of it. A member that owns no entity sends it, to a victim that has one.
type nonsense struct {
	name  string
	needs need
	send  func(f forger)
}

type need int

const (
	anyMatch need = iota
	rollback
	hostJudges // with rollback, too
	entities
)

var offences = []nonsense{
	{"inputs far in the future", rollback, func(f forger) { f.offer(f.version(), f.from.tick.Frame, f.from.seat, 1<<28, 1) }},
	{"settled far in the future", hostJudges, func(f forger) { f.offer(f.version(), f.from.tick.Frame+20_000, f.from.seat, 0, 1) }},
	{"a huge count of inputs", rollback, func(f forger) { f.offer(f.version(), f.from.tick.Frame, f.from.seat, 0, 1<<29) }},
	{"inputs for another's seat", rollback, func(f forger) { f.offer(f.version(), f.from.tick.Frame, f.to.seat, 0, 1) }},
	{"inputs for no seat", rollback, func(f forger) { f.offer(f.version(), f.from.tick.Frame, 1<<20, 0, 1) }},
	{"no inputs at all", anyMatch, func(f forger) { f.send(inputChannel, []byte{0}) }},

	{"a datagram that is no message", anyMatch, func(f forger) { f.send(controlChannel, []byte{0}) }},
	{"deep JSON", anyMatch, func(f forger) { f.say("%s", strings.Repeat("[", 200_000)) }},
	{"a huge count of players", anyMatch, func(f forger) { f.say(`{"Wish":{"ID":%d,"Add":%s}}`, f.from.Machine().ID(), manyOf("{}")) }},
	{"a wish for another's seat", anyMatch, func(f forger) { f.say(`{"Wish":{"ID":%d}}`, f.to.Machine().ID()) }},
	{"a seal far in the future", anyMatch, func(f forger) { f.say(`{"Report":{"Settled":%d}}`, 1<<30) }},
	{"a huge count of links", anyMatch, func(f forger) { f.say(`{"Links":{"Failed":%d}}`, 1<<30) }},

	{"a vote in another's name", anyMatch, func(f forger) {
		f.raft(&pb.Message{Type: pb.MsgVoteResp.Enum(), From: new(uint64(f.to.Machine().ID())), Term: new(uint64(2))})
	}},
	{"a huge count of entries", anyMatch, func(f forger) {
		f.raft(&pb.Message{Type: pb.MsgApp.Enum(), From: new(uint64(f.from.Machine().ID())), Entries: slices.Repeat([]*pb.Entry{{}}, 100_000)})
	}},
	{"a huge count of members", anyMatch, func(f forger) {
		snapshot := &pb.Snapshot{Data: []byte(`{"Members":` + manyOf("{}") + "}"), Metadata: &pb.SnapshotMetadata{
			Index: new(uint64(99)), ConfState: &pb.ConfState{Voters: []uint64{1}},
		}}
		f.raft(&pb.Message{Type: pb.MsgSnap.Enum(), From: new(uint64(f.from.Machine().ID())), Term: new(uint64(2)), Snapshot: snapshot})
	}},

	{"a tick far in the future", entities, func(f forger) { f.operations(1<<31-1, 1, func(*wire.BitWriter) {}) }},
	{"a huge message", entities, func(f forger) { f.structure(1<<30, zeros(200, 17)) }},
	{"a message that is a bomb", entities, func(f forger) { f.structure(4<<20, zeros(200, 17)) }},
	{"a huge count of entities", entities, func(f forger) {
		f.operations(1, 1, func(w *wire.BitWriter) { w.Uint(0, 0); w.Uint(1<<29, 8) })
	}},
	{"a huge count of seats", entities, func(f forger) {
		var w wire.BitWriter
		w.Bits(1, 31)
		w.Bits(1<<19, 20) // no stamp, echo, answer or question; inputs follow
		w.Int(0, 4)
		w.Uint(0, 2)
		w.Int(0, 1)
		w.Bool(true)
		w.Uint(1<<29, 0)
		body := w.Finish()
		f.send(worldChannel, append(binary.LittleEndian.AppendUint32(nil, uint32(len(body))), body...))
	}},
	{"another's entity", entities, func(f forger) {
		self := replica.Peer{Number: f.to.Room.Peer(), Space: uint32(f.to.own >> 32)}
		w, _ := replica.NewWorld(replica.Config{Schema: schema, Self: self, TickRate: 60, Send: func(_ int, packet []byte) {
			far := conduit.New(conduit.Config{})
			_, _ = far.Receive(0, packet)
			message, _ := far.Peek(conduit.Structure)
			f.structure(len(message), message)
		}})
		w.AddPeer(replica.Peer{Number: 99, Space: 99})
		w.Begin(0, 1)
		e, _ := w.Spawn(replica.Spawn{})
		_ = beacons.Set(w, e, beacon{Frame: -1})
		w.Flush(0)
	}},
	{"a grant in another's name", entities, func(f forger) { f.note(3, f.to.Room.Peer()) }},
}

// These may be honest, or cannot be told from what is.
var oddities = []nonsense{
	{"a later release's channel", anyMatch, func(f forger) { f.send(7, []byte("new")) }},
	{"a later release's form", anyMatch, func(f forger) { f.send(controlChannel, []byte{9}) }},
	{"a later release's fields", anyMatch, func(f forger) { f.say(`{"New":[1],"Links":{"New":{}}}`) }},
	{"a later release's message for the log", anyMatch, func(f forger) {
		f.raft(&pb.Message{Type: pb.MsgReadIndex.Enum(), From: new(uint64(f.from.Machine().ID())), Term: new(uint64(2))})
	}},
	{"a later release's longer datagram", anyMatch, func(f forger) { f.send(datagramChannel, make([]byte, wire.MaxPayload)) }},
	{"a later release's operation", entities, func(f forger) { f.operations(1, 1, func(w *wire.BitWriter) { w.Uint(99, 0) }) }},
	{"a later release's note", entities, func(f forger) { f.note(15, 0) }},
	{"a seat under another roster", rollback, func(f forger) { f.offer(f.version()+1, f.from.tick.Frame, f.to.seat, 0, 1) }},
	{"a piece of an old transfer", anyMatch, func(f forger) { f.chunk(9, zeros(1, 17)) }},
	{"an old host's orders", anyMatch, func(f forger) { f.say(`{"Out":{"Reason":"removed"}}`) }},
	{"the tick of an old room", entities, func(f forger) { f.operations(tokenwire.MaxTick/2, 1, func(*wire.BitWriter) {}) }},
	{"the last tick", entities, func(f forger) { f.operations(tokenwire.MaxTick, 1, func(*wire.BitWriter) {}) }},
}
