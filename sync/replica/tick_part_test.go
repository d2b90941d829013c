package replica

import (
	"testing"
	"time"

	"github.com/tandem/tandem/internal/tokenwire"
)

func TestTickerBorrowsAFewTicksAndLeapsOverMore(t *testing.T) {
	ck := newTicker(100, Options{})
	ck.pass(10*time.Millisecond, 1)
	ck.reach(ck.tick + maxLoan)
	want(t, "played, with a loan", ck.played, 1+maxLoan)
	ck.reach(100)
	want(t, "the tick after a leap", ck.tick, 100)
	want(t, "played after a leap", ck.played, 1+maxLoan)
	ck.reach(tokenwire.MaxTick)
	want(t, "the tick that a guest cannot use up", ck.tick, 100)
}
