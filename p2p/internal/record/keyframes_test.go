package record

import "testing"

// played returns the keyframes of a match of so many seconds at 60 Hz, with room for 100.
func played(seconds int) *keyframes {
	ks := &keyframes{limit: 100 * keyOverhead, rate: 60}
	for at := keyEvery; at <= seconds; at += keyEvery {
		ks.add(&keyframe{frame: at * 60})
	}
	return ks
}

// stepsTo is the cost of a seek.
func (ks *keyframes) stepsTo(frame int) int {
	if key := ks.before(0, frame); key != nil {
		return frame - key.frame
	}
	return frame
}

func TestKeyframesKeepThePromiseWhileTheyFit(t *testing.T) {
	ks := played(750)
	for frame := range 750 * 60 {
		if steps := ks.stepsTo(frame); steps > keyPromise*60 || ks.bytes > ks.limit {
			t.Fatalf("frame %d takes %d steps, with %d bytes", frame, steps, ks.bytes)
		}
	}
}

func TestKeyframesOfALongMatchThinOutWithDistance(t *testing.T) {
	const end = 4 * 3600 * 60
	ks := played(end / 60)
	for frame := 0; frame < end; frame += 59 {
		if steps := ks.stepsTo(frame); steps > max(keyPromise*60, (end-frame)/5) || ks.bytes > ks.limit {
			t.Fatalf("frame %d of %d takes %d steps, with %d bytes", frame, end, steps, ks.bytes)
		}
	}
}
