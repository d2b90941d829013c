// Package wake has the two operations on a channel that never block. Any goroutine may call them.
package wake
