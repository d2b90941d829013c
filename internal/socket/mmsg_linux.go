package socket

import (
	"encoding/binary"
	"net/netip"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	batchSize = 64
	// slotSize is well above any datagram of ours.
	slotSize = 2048
)

// messages is the argument of recvmmsg and sendmmsg. Package x/net has those
// calls too, but allocates an address for each datagram.
type messages struct {
	headers [batchSize]struct {
		unix.Msghdr
		size uint32
	}
	vectors [batchSize]unix.Iovec
	names   [batchSize]sockaddr
	slots   [batchSize][slotSize]byte
}

func newMessages() *messages {
	m := new(messages)
	for i := range m.headers {
		m.vectors[i] = unix.Iovec{Base: &m.slots[i][0], Len: slotSize}
		m.headers[i].Msghdr = unix.Msghdr{Name: &m.names[i][0], Iov: &m.vectors[i], Iovlen: 1}
	}
	return m
}

// call moves the messages from first up to end, and returns how many it did. It
// cannot block, so the scheduler is not told: that would keep the runtime's
// monitor thread awake, which costs up to a third of a node's time.
func (m *messages) call(trap, fd uintptr, first, end int) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall6(trap, fd, uintptr(unsafe.Pointer(&m.headers[first])), uintptr(end-first), unix.MSG_DONTWAIT, 0, 0)
	return int(n), errno
}

// wait is recvmmsg for at least one datagram.
func (m *messages) wait(fd uintptr) (int, unix.Errno) {
	n, _, errno := unix.Syscall6(unix.SYS_RECVMMSG, fd, uintptr(unsafe.Pointer(&m.headers[0])), batchSize, unix.MSG_WAITFORONE, 0, 0)
	return int(n), errno
}

// nap is too short to be worth telling the scheduler of. A signal may end it early.
func nap(d time.Duration) {
	length := unix.NsecToTimespec(d.Nanoseconds())
	_, _, _ = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&length)), 0, 0)
}

// readable waits for a datagram without telling the scheduler. The signal by which that preempts a goroutine ends the wait.
func readable(fd uintptr, limit time.Duration) bool {
	poll := unix.PollFd{Fd: int32(fd), Events: unix.POLLIN}
	length := unix.NsecToTimespec(limit.Nanoseconds())
	n, _, errno := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&poll)), 1, uintptr(unsafe.Pointer(&length)), 0, 0, 0)
	return errno == 0 && n > 0
}

// sockaddr is one of
//
//	sockaddr_in:  [family: 2] [port: 2] [address: 4] [unused: 8]
//	sockaddr_in6: [family: 2] [port: 2] [flow: 4] [address: 16] [interface: 4]
type sockaddr [unix.SizeofSockaddrInet6]byte

func (s *sockaddr) get() netip.AddrPort {
	ip := netip.AddrFrom4([4]byte(s[4:]))
	if binary.NativeEndian.Uint16(s[:]) == unix.AF_INET6 {
		ip = netip.AddrFrom16([16]byte(s[8:])).Unmap()
		if index := binary.NativeEndian.Uint32(s[24:]); index != 0 {
			ip = ip.WithZone(strconv.Itoa(int(index)))
		}
	}
	return netip.AddrPortFrom(ip, binary.BigEndian.Uint16(s[2:]))
}

// set takes an address without a zone that suits the socket, and returns the size.
func (s *sockaddr) set(to netip.AddrPort, ipv6 bool) uint32 {
	*s = sockaddr{}
	binary.BigEndian.PutUint16(s[2:], to.Port())
	if ipv6 {
		binary.NativeEndian.PutUint16(s[:], unix.AF_INET6)
		*(*[16]byte)(s[8:]) = to.Addr().As16()
		return unix.SizeofSockaddrInet6
	}
	binary.NativeEndian.PutUint16(s[:], unix.AF_INET)
	*(*[4]byte)(s[4:]) = to.Addr().As4()
	return unix.SizeofSockaddrInet4
}
