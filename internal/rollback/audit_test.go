package rollback

import "testing"

// A peer that lags far behind can differ at a checkpoint whose checksums are gone before the two have exchanged them.
func TestComparingGoesOnOnceADifferenceIsTooOldToTrace(t *testing.T) {
	a := &audit{final: 2 * history, newest: 2 * history}
	c := crossCheck{differs: Checkpoint, theirs: a.final, digest: a.digest(a.final) + 1}
	c.compare(a)
	if _, owed := c.detail(a); c.differs != a.final || !owed {
		t.Errorf("%+v", c)
	}
}
