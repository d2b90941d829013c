package replica

// ServeAtMost lowers the number of others' entities that a host serves.
func (w *World) ServeAtMost(n int) { w.proxier.withheld = maxProxies - n }
