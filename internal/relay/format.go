package relay

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
	"net/netip"

	"github.com/tandem/tandem/internal/wire"
)

// Op is the second byte of a wire.KindRelay datagram.
type Op byte

// What follows each op, in big-endian fields of so many bytes. A MAC covers all
// that stands before it, the op included, so an answer cannot pass for a request.
const (
	opHello     Op = iota + 1 // [8 nonce][8 padding, to pay for the challenge]
	opBind                    // [8 nonce][8 cookie][4 session][8 serial][4 about][16 MAC]
	OpChallenge               // [8 echo][8 cookie]
	OpRefused                 // [8 echo][4 session]
	OpBound                   // [8 serial][8 cookie][4 about][18 own address][18 about's address][16 MAC]
)

const (
	macSize       = 16
	challengeSize = 2 + 8 + 8
	helloSize     = challengeSize
	bindSize      = 2 + 8 + 8 + 4 + 8 + 4 + macSize
	refusedSize   = 2 + 8 + 4
	boundSize     = 2 + 8 + 8 + 4 + 2*wire.AddrPortSize + macSize
)

// HeaderSize is what forwarding adds to a datagram:
//
//	[wire.KindRelayed][4 ID][a wire.KindSealed or wire.KindStream datagram]
//
// The ID is the destination's on the way in, and the sender's on the way out.
const HeaderSize = 5

// Errors of ParseReply.
var (
	ErrMalformed = errors.New("relay: malformed reply")
	ErrForged    = errors.New("relay: reply is not signed with our ticket")
)

var be = binary.BigEndian

// PutHeader fills in the first HeaderSize bytes of a relayed datagram.
func PutHeader(datagram []byte, id wire.ID) {
	datagram[0] = wire.KindRelayed
	be.PutUint32(datagram[1:], uint32(id))
}

// Unwrap splits a relayed datagram. When ok, inner is of a kind that may be
// relayed, and holds more than its kind.
func Unwrap(datagram []byte) (id wire.ID, inner []byte, ok bool) {
	if len(datagram) < HeaderSize+2 || len(datagram) > wire.MaxDatagram {
		return 0, nil, false
	}
	id, inner = wire.ID(be.Uint32(datagram[1:])), datagram[HeaderSize:]
	return id, inner, id != wire.Node && (inner[0] == wire.KindSealed || inner[0] == wire.KindStream)
}

// Ticket lets its holder bind an address. It reaches a member over its libp2p
// connection to the node, and Secret never travels in a datagram.
type Ticket struct {
	Session uint32 // never 0
	Secret  [16]byte
}

// Cookie shows that whoever sends it can receive at its source address.
type Cookie uint64

// Key signs and checks messages for one ticket, without allocating.
type Key struct {
	session uint32
	mac     hash.Hash
	digest  [sha256.Size]byte
}

// NewKey returns the key of a ticket.
func NewKey(t Ticket) *Key {
	return &Key{session: t.Session, mac: hmac.New(sha256.New, t.Secret[:])}
}

// sum is valid until the next call.
func (k *Key) sum(message []byte) []byte {
	k.mac.Reset()
	k.mac.Write(message)
	return k.mac.Sum(k.digest[:0])[:macSize]
}

func (k *Key) sign(message []byte) []byte { return append(message, k.sum(message)...) }

func (k *Key) signed(message []byte) bool {
	n := len(message) - macSize
	return hmac.Equal(k.sum(message[:n]), message[n:])
}

func begin(buf []byte, op Op, first uint64) []byte {
	return be.AppendUint64(append(buf[:0], wire.KindRelay, byte(op)), first)
}

// Hello builds, in buf, a request for a cookie. It needs no ticket.
func Hello(buf []byte, nonce uint64) []byte {
	return be.AppendUint64(begin(buf, opHello, nonce), 0)
}

// Bind asks the relay to bind the address that it comes from, or to keep it bound.
type Bind struct {
	Nonce  uint64 // secret from anyone off the path; unsigned replies echo it
	Cookie Cookie
	Serial int64   // rises with each request, so that an old one cannot move the binding back
	About  wire.ID // whose address to tell as well; wire.Node for nobody's
}

// Build builds the request in buf.
func (q Bind) Build(buf []byte, k *Key) []byte {
	b := be.AppendUint64(begin(buf, opBind, q.Nonce), uint64(q.Cookie))
	b = be.AppendUint32(b, k.session)
	b = be.AppendUint64(b, uint64(q.Serial))
	return k.sign(be.AppendUint32(b, uint32(q.About)))
}

// parseBind takes bindSize bytes, and leaves the MAC to its caller.
func parseBind(b []byte) (q Bind, session uint32) {
	return Bind{
		Nonce:  be.Uint64(b[2:]),
		Cookie: Cookie(be.Uint64(b[10:])),
		Serial: int64(be.Uint64(b[22:])),
		About:  wire.ID(be.Uint32(b[30:])),
	}, be.Uint32(b[18:])
}

// Reply is what the relay says to a member. Only OpBound is signed: believe the
// others only if Echo is right.
type Reply struct {
	Op      Op
	Echo    uint64 // OpChallenge, OpRefused: the request's nonce, or a relayed packet's destination
	Session uint32 // OpRefused
	Cookie  Cookie // OpChallenge, OpBound

	// The rest is for OpBound.
	Serial int64
	About  wire.ID
	Own    netip.AddrPort // where the relay sees the asker
	Other  netip.AddrPort // where it sees About; zero if it does not know, or will not say
}

func (p Reply) build(buf []byte, k *Key) []byte {
	switch p.Op {
	case OpChallenge:
		return be.AppendUint64(begin(buf, p.Op, p.Echo), uint64(p.Cookie))
	case OpRefused:
		return be.AppendUint32(begin(buf, p.Op, p.Echo), p.Session)
	default:
		b := be.AppendUint64(begin(buf, p.Op, uint64(p.Serial)), uint64(p.Cookie))
		b = be.AppendUint32(b, uint32(p.About))
		return k.sign(wire.AppendAddrPort(wire.AppendAddrPort(b, p.Own), p.Other))
	}
}

// ParseReply reads a wire.KindRelay datagram from the node. k is nil before
// there is a ticket.
func ParseReply(b []byte, k *Key) (Reply, error) {
	if len(b) < 2 {
		return Reply{}, ErrMalformed
	}
	switch op := Op(b[1]); {
	case op == OpChallenge && len(b) == challengeSize:
		return Reply{Op: op, Echo: be.Uint64(b[2:]), Cookie: Cookie(be.Uint64(b[10:]))}, nil
	case op == OpRefused && len(b) == refusedSize:
		return Reply{Op: op, Echo: be.Uint64(b[2:]), Session: be.Uint32(b[10:])}, nil
	case op == OpBound && len(b) == boundSize:
		if k == nil || !k.signed(b) {
			return Reply{}, ErrForged
		}
		return Reply{
			Op:     op,
			Serial: int64(be.Uint64(b[2:])),
			Cookie: Cookie(be.Uint64(b[10:])),
			About:  wire.ID(be.Uint32(b[18:])),
			Own:    wire.AddrPortFrom([wire.AddrPortSize]byte(b[22:])),
			Other:  wire.AddrPortFrom([wire.AddrPortSize]byte(b[22+wire.AddrPortSize:])),
		}, nil
	}
	return Reply{}, ErrMalformed
}
