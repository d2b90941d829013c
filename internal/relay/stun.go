package relay

import (
	"github.com/tandem/tandem/internal/stun"
	"github.com/tandem/tandem/internal/wire"
)

// answerSTUN serves binding requests as RFC 8489 has it for a server without
// credentials. The answer is the smallest allowed, since its address is unproved.
func (r *Relay) answerSTUN(from wire.Addr, datagram []byte) {
	q := &r.request
	if len(datagram) > wire.MaxDatagram || stun.Decode(datagram, q) != nil || q.Type != stun.BindingRequest {
		r.stats.Malformed++
		return
	}
	fingerprinted := q.Contains(stun.AttrFingerprint)
	if fingerprinted && stun.Fingerprint.Check(q) != nil {
		r.stats.Malformed++
		return
	}
	parts := []stun.Setter{q, stun.BindingSuccess, &stun.XORMappedAddress{
		IP:   from.AddrPort.Addr().AsSlice(),
		Port: int(from.AddrPort.Port()),
	}}
	if unknown := unknownAttributes(q); len(unknown) > 0 {
		parts = []stun.Setter{q, stun.BindingError, stun.CodeUnknownAttribute, unknown}
	}
	if fingerprinted {
		parts = append(parts, stun.Fingerprint)
	}
	if r.response.Build(parts...) != nil {
		r.stats.Malformed++
		return
	}
	r.stats.STUN++
	r.out.Send(from, r.response.Raw)
}

// unknownAttributes finds a demand that we cannot meet. To ignore one, such as
// to answer from another address, would give the client a false picture of its NAT.
func unknownAttributes(q *stun.Message) stun.UnknownAttributes {
	for _, a := range q.Attributes {
		switch a.Type {
		case stun.AttrUsername, stun.AttrMessageIntegrity, stun.AttrMessageIntegritySHA256,
			stun.AttrRealm, stun.AttrNonce, stun.AttrPriority, stun.AttrUseCandidate, stun.AttrPadding:
			continue
		case stun.AttrChangeRequest:
			if len(a.Value) == 4 && be.Uint32(a.Value) == 0 {
				continue
			}
		}
		if a.Type.Required() {
			return stun.UnknownAttributes{a.Type}
		}
	}
	return nil
}
