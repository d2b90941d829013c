package socket

import (
	"net"
	"net/netip"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxIfconf is far more IPv4 addresses than a phone has.
const maxIfconf = 64

var interfaceFlags = map[uint16]net.Flags{
	unix.IFF_BROADCAST:   net.FlagBroadcast,
	unix.IFF_POINTOPOINT: net.FlagPointToPoint,
}

// adaptersWithoutNetlink lists the IPv4 addresses as netdevice(7) describes, which Android still lets an app do.
func adaptersWithoutNetlink() (all []Adapter) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	const size = int32(unsafe.Sizeof(unix.Ifreq{}))
	ifconf := struct {
		length  int32
		entries *[maxIfconf]unix.Ifreq
	}{maxIfconf * size, new([maxIfconf]unix.Ifreq)}
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.SIOCGIFCONF, uintptr(unsafe.Pointer(&ifconf)))
	if errno != 0 {
		return nil
	}
	for _, entry := range ifconf.entries[:ifconf.length/size] {
		raw, _ := entry.Inet4Addr()
		ip, _ := netip.AddrFromSlice(raw)
		if !ip.IsGlobalUnicast() || unix.IoctlIfreq(fd, unix.SIOCGIFFLAGS, &entry) != nil || entry.Uint16()&unix.IFF_RUNNING == 0 {
			continue
		}
		adapter := Adapter{Interface: net.Interface{Name: entry.Name()}, Addrs: []netip.Addr{ip}}
		for bit, flag := range interfaceFlags {
			if entry.Uint16()&bit != 0 {
				adapter.Flags |= flag
			}
		}
		all = append(all, adapter)
	}
	return all
}
