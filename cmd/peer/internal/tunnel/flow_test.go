package tunnel

import (
	"errors"
	"net"
	"net/netip"
	"syscall"
	"testing"
	"time"
)

func TestFlowsAreBoundedAndExpire(t *testing.T) {
	var fs flows
	var now time.Time
	idlest := listen(t, 0)
	fs.add(&flow{number: 0})
	fs.add(&flow{number: 1, socket: idlest})
	for number := uint32(2); number <= maxFlows; number++ {
		now = now.Add(time.Second)
		fs.use(now, numbered(0))
		fs.add(&flow{number: number, used: now})
	}
	if len(fs) != maxFlows || fs.use(now, numbered(1)) != nil || !errors.Is(idlest.Close(), net.ErrClosed) {
		t.Errorf("there are %d flows, or the idlest has not ended", len(fs))
	}
	fs.use(now.Add(time.Second), numbered(0))
	if fs.expire(now.Add(flowPatience)); len(fs) != 1 || fs[0].number != 0 {
		t.Errorf("%d flows are left", len(fs))
	}
}

type script []error

func (s *script) ReadFromUDPAddrPort([]byte) (int, netip.AddrPort, error) {
	err := (*s)[0]
	*s = (*s)[1:]
	return 0, netip.AddrPort{}, err
}

func TestReadingOutlastsICMPErrors(t *testing.T) {
	taken := 0
	read(&script{syscall.ECONNREFUSED, nil, syscall.ECONNRESET, nil, net.ErrClosed}, func(netip.AddrPort, []byte) { taken++ })
	if taken != 2 {
		t.Errorf("%d datagrams were taken", taken)
	}
}
