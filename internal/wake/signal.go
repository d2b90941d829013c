package wake

// Signal wakes whoever waits on a channel with room for one. It never blocks, so that it may be
// called where a datagram is received, and signals that pile up count as one.
func Signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Closed reports whether a channel on which nothing is ever sent has been closed.
func Closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
