//go:build !windows

package wall

// sharpenClock has nothing to do where the clock counts microseconds or less.
func sharpenClock() (restore func()) { return func() {} }
