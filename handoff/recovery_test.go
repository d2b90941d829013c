package handoff

import "testing"

// Such an answer may be older than an award, and would have the host give the token out twice.
func TestAnAnswerToAnEarlierRecoveryCountsForNothing(t *testing.T) {
	const g = 2<<32 | 1
	host := newDen(t, 1).brokers[0]
	open := func() int {
		host.SetView(host.View())
		host.openRecovery(1, g)
		return host.recoveries[g].number
	}
	concludes := func(recovery int) bool {
		for peer := range 3 {
			host.takeAnswer(peer, note{kind: kindAnswer, recovery: recovery, number: host.View().Number, group: g})
		}
		return host.recoveries[g] == nil
	}
	earlier, present := open(), open()
	if concludes(earlier) {
		t.Fatal("the answers to an earlier recovery ended this one")
	}
	if !concludes(present) {
		t.Error("its own answers did not end it")
	}
}
