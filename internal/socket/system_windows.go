package socket

import "golang.org/x/sys/windows"

func tuneTCP(fd uintptr) {
	_ = windows.SetsockoptInt(windows.Handle(fd), windows.IPPROTO_TCP, windows.TCP_MAXRT, int(tcpPatience.Seconds()))
}
