package tunnel

import (
	"net"
	"net/netip"
	"slices"
	"time"
)

const (
	// maxFlows is for each guest. With a full room the host then has under 1,000 sockets.
	maxFlows = 32
	// flowPatience is how long a flow may be idle. A program must expect as much of a NAT, and so sends keep-alives.
	flowPatience = 2 * time.Minute
)

// flow is one program's conversation with the host's port.
type flow struct {
	number  uint32
	used    time.Time      // in either direction
	program netip.AddrPort // at a guest
	socket  *net.UDPConn   // at the host
}

// flows are those of one guest.
type flows []*flow

// use returns the flow that matches, or nil, and keeps it alive.
func (fs flows) use(now time.Time, matches func(*flow) bool) *flow {
	i := slices.IndexFunc(fs, matches)
	if i < 0 {
		return nil
	}
	fs[i].used = now
	return fs[i]
}

func numbered(number uint32) func(*flow) bool {
	return func(f *flow) bool { return f.number == number }
}

// add makes room by ending the idlest flow. To refuse the new one would lock out a program that
// takes a fresh port for each request.
func (fs *flows) add(f *flow) {
	if len(*fs) == maxFlows {
		idlest := slices.MinFunc(*fs, func(a, b *flow) int { return a.used.Compare(b.used) })
		fs.end(func(f *flow) bool { return f == idlest })
	}
	*fs = append(*fs, f)
}

func (fs *flows) expire(now time.Time) {
	fs.end(func(f *flow) bool { return now.Sub(f.used) >= flowPatience })
}

func (fs *flows) end(matches func(*flow) bool) {
	*fs = slices.DeleteFunc(*fs, func(f *flow) bool {
		ends := matches(f)
		if ends && f.socket != nil {
			f.socket.Close()
		}
		return ends
	})
}
