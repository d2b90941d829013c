package clock

// leadMemory is how many samples a Lead averages over: enough to calm 20 ms of
// jitter to a tenth of a frame, and few enough to steer by.
const leadMemory = 12

// Lead estimates how many ticks we run ahead of one other member.
//
// Each side compares its own position with the one in an arriving packet. That
// gap is the lead plus the packet's journey. The sides exchange their gaps, and
// half the difference is the lead, whatever the journey took. Both reach the
// same figure with opposite signs, so steering by it changes nobody's mean speed.
type Lead struct {
	ours, theirs float64
	samples      int
	reported     bool
}

// Observe takes our position now, and theirs when the packet left.
func (l *Lead) Observe(ours, theirs float64) {
	l.samples = min(l.samples+1, leadMemory)
	l.ours += (ours - theirs - l.ours) / float64(l.samples)
}

// Gap returns the figure to send to the other side, if there is one yet.
func (l *Lead) Gap() (float64, bool) { return l.ours, l.samples > 0 }

// Report takes the other side's [Lead.Gap].
func (l *Lead) Report(gap float64) { l.theirs, l.reported = gap, true }

// Ticks returns the lead, negative if we are behind, or 0 while it is unknown.
func (l *Lead) Ticks() float64 {
	if l.samples == 0 || !l.reported {
		return 0
	}
	return (l.ours - l.theirs) / 2
}
