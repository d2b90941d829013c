package replica

import (
	"slices"
	"testing"
	"time"
)

func TestAPeerIsGrantedOnlySoManyRenewalsASecond(t *testing.T) {
	var r renewals
	granted := 0
	for now := time.Minute; now < time.Minute+2*renewEvery; now += time.Millisecond {
		if r.grant(now) {
			granted++
		}
	}
	if granted != 2*maxRenewals {
		t.Errorf("%d were granted in two seconds", granted)
	}
}

func TestAStreamThatEndsIsNoLongerAskedFor(t *testing.T) {
	rc, owner := &receiver{basics: basics{clock: &ticker{}}}, &link{}
	streams := make([]*stream, 4)
	for i := range streams {
		streams[i] = &stream{owner: owner, terms: 1}
		rc.askAgain(streams[i], nil)
	}
	for _, i := range []int{0, 3, 0} {
		streams[i].disown()
	}
	if wanted := owner.in.renewals.wanted; len(wanted) != 2 || !slices.Contains(wanted, streams[1]) || !slices.Contains(wanted, streams[2]) {
		t.Errorf("of %v it asks for %v", streams, wanted)
	}
}
