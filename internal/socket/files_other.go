//go:build !unix

package socket

import "syscall"

// takesASpareFile is false, as Windows lets a process have millions of handles.
func takesASpareFile(syscall.Conn) bool { return false }
