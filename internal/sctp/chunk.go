package sctp

import (
	"encoding/binary"
	"hash/crc32"
	"iter"

	"github.com/tandem/tandem/internal/rtc"
)

// A packet is a header and chunks, each padded to four bytes:
//
//	[2 source port][2 destination port][4 verification tag][4 CRC-32C] { [1 type][1 flags][2 length][value] }
const packetHeader, chunkHeader = 12, 4

// The types of chunk, and the values that we read or write.
const (
	chunkData         = 0 // [4 TSN][2 stream][2 sequence number][4 protocol][a message, or a fragment of one]
	chunkInit         = 1 // [4 tag][4 receive window][2 streams out][2 streams in][4 first TSN][parameters]
	chunkInitAck      = 2 // the same
	chunkSack         = 3 // [4 cumulative TSN][4 receive window][2 gap blocks][2 duplicates] { [2 start][2 end] }
	chunkHeartbeat    = 4
	chunkHeartbeatAck = 5
	chunkAbort        = 6
	chunkShutdown     = 7
	chunkCookieEcho   = 10
	chunkCookieAck    = 11
	chunkForwardTSN   = 192 // [4 the last TSN that will never come], from RFC 3758

	dataHeader, initSize, sackSize = 12, 16, 12
)

// The flags of a DATA chunk.
const (
	flagEnd = 1 << iota
	flagBegin
	flagUnordered
)

// binaryMessage is the protocol number that makes a browser give its page an ArrayBuffer (RFC 8831).
const binaryMessage = 53

// initParameters are a state cookie, which is never read, and the two ways of saying that we take FORWARD TSN.
var initParameters = []byte{
	0, 7, 0, 8, 0, 0, 0, 1,
	0xc0, 0, 0, 4,
	0x80, 8, 0, 5, chunkForwardTSN,
}

var (
	be         = binary.BigEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

type chunk struct {
	kind, flags byte
	value       []byte
}

// chunks stops at the first that is malformed.
func chunks(packet []byte) iter.Seq[chunk] {
	return func(yield func(chunk) bool) {
		for at := packetHeader; at+chunkHeader <= len(packet); {
			length := int(be.Uint16(packet[at+2:]))
			if length < chunkHeader || at+length > len(packet) || !yield(chunk{packet[at], packet[at+1], packet[at+chunkHeader : at+length]}) {
				return
			}
			at += padded(length)
		}
	}
}

func padded(length int) int { return (length + 3) &^ 3 }

func beginPacket(b []byte, tag uint32) []byte {
	return be.AppendUint32(be.AppendUint32(be.AppendUint16(be.AppendUint16(b[:0], rtc.SCTPPort), rtc.SCTPPort), tag), 0)
}

// appendChunk makes the value of some words and the bytes that follow them.
func appendChunk(b []byte, kind, flags byte, rest []byte, words ...uint32) []byte {
	length := chunkHeader + 4*len(words) + len(rest)
	b = be.AppendUint16(append(b, kind, flags), uint16(length))
	for _, w := range words {
		b = be.AppendUint32(b, w)
	}
	return append(append(b, rest...), make([]byte, padded(length)-length)...)
}

// endPacket writes the checksum, which alone is little-endian.
func endPacket(b []byte) []byte {
	binary.LittleEndian.PutUint32(b[8:], crc32.Checksum(b, castagnoli))
	return b
}

// after compares two TSNs, which go round.
func after(a, b uint32) bool { return int32(a-b) > 0 }
