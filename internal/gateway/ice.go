package gateway

import (
	"bytes"
	"net/netip"

	"github.com/tandem/tandem/internal/rtc"
	"github.com/tandem/tandem/internal/stun"
	"github.com/tandem/tandem/internal/wire"
)

var integrity = stun.NewShortTermIntegrity(rtc.LitePassword)

// asCheck returns nil for anything but a page's ICE check. Other STUN is for the socket's user.
func asCheck(datagram []byte) *stun.Message {
	const name = rtc.LitePrefix + ":"
	if len(datagram) > wire.MaxDatagram || !bytes.Contains(datagram, []byte(name)) {
		return nil
	}
	m := new(stun.Message)
	if stun.Decode(datagram, m) != nil || m.Type != stun.BindingRequest {
		return nil
	}
	if username, err := m.Get(stun.AttrUsername); err != nil || !bytes.HasPrefix(username, []byte(name)) {
		return nil
	}
	return m
}

// answerCheck returns nil if the check gets no answer. With a public password, its signature proves nothing and is
// not looked at, but a browser wants one on the answer.
func answerCheck(check *stun.Message, from netip.AddrPort) []byte {
	mapped := &stun.XORMappedAddress{IP: from.Addr().AsSlice(), Port: int(from.Port())}
	answer, err := stun.Build(check, stun.BindingSuccess, mapped, integrity, stun.Fingerprint)
	if err != nil || len(answer.Raw) > len(check.Raw) {
		return nil
	}
	return answer.Raw
}
