//go:build unix

package socket

import "syscall"

// spareFiles are left to the game, and to TCP and the list of interfaces, which a search would
// otherwise starve for seconds.
const spareFiles = 32

// takesASpareFile reports whether the process is near its limit on open files. A new
// descriptor is the lowest that is free, so all below it are taken.
func takesASpareFile(conn syscall.Conn) (takes bool) {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) == nil {
		control(conn, func(fd uintptr) { takes = uint64(fd)+spareFiles >= uint64(limit.Cur) }) //nolint:unconvert // it is signed on FreeBSD
	}
	return takes
}
