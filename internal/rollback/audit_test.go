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

// A room's host acts only on a present peer's desync, and a guest only on its own while it is absent.
func TestAFollowersDesyncIsReportedAgainOnceItIsPresent(t *testing.T) {
	host := newServedMatch(t).sessions[servingHost]
	host.remote(follower).check = crossCheck{differs: Checkpoint, reported: true}
	v := host.view
	v.Version, v.Present, v.Followers = v.Version+1, []int{servingHost, servedGuest, follower}, nil
	if err := host.SetView(v); err != nil || host.remote(follower).check.reported {
		t.Errorf("%+v, %v", host.remote(follower).check, err)
	}
}
