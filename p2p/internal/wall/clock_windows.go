package wall

import "golang.org/x/sys/windows"

var (
	winmm                  = windows.NewLazySystemDLL("winmm.dll")
	beginPeriod, endPeriod = winmm.NewProc("timeBeginPeriod"), winmm.NewProc("timeEndPeriod")
)

// sharpenClock asks for a clock that moves every millisecond, until restore is called. Go reads
// Windows's interrupt time, whose steps may otherwise be 15.6 ms: nearly a whole tick at 60 Hz.
func sharpenClock() (restore func()) {
	if beginPeriod.Find() != nil || endPeriod.Find() != nil {
		return func() {}
	}
	_, _, _ = beginPeriod.Call(1) // if it refuses, ticks come unevenly
	return func() { _, _, _ = endPeriod.Call(1) }
}
