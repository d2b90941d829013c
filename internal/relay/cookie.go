package relay

import (
	"time"

	"github.com/tandem/tandem/internal/wire"
)

// A cookie holds for the epoch that it was issued in and for the next: long
// enough for a slow join, and no use to an address's earlier tenant.
const cookieEpoch = time.Minute

// cookieJar makes cookies from an address and the time, and so keeps none.
type cookieJar struct {
	key *Key
	buf [8 + wire.AddrPortSize + 1]byte
}

func (j *cookieJar) issue(now time.Duration, to wire.Addr) Cookie {
	b := be.AppendUint64(j.buf[:0], uint64(now/cookieEpoch))
	b = wire.AppendAddrPort(b, to.AddrPort)
	if to.TCP {
		b = append(b, 1)
	}
	return Cookie(be.Uint64(j.key.sum(b)))
}

func (j *cookieJar) valid(now time.Duration, from wire.Addr, c Cookie) bool {
	return c == j.issue(now, from) || c == j.issue(now-cookieEpoch, from)
}
