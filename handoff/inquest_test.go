package handoff

import (
	"testing"

	"github.com/tandem/tandem/internal/custody"
)

// Such an answer may be older than an award, and would have the host give the token out twice.
func TestAnAnswerToAnEarlierInquestCountsForNothing(t *testing.T) {
	const g = custody.Name(2<<32 | 1)
	host := newDen(t, 1).brokers[0]
	open := func() int {
		host.SetView(host.View())
		host.openInquest(1, g)
		return host.inquests[g].number
	}
	concludes := func(inquest int) bool {
		for peer := range 3 {
			host.hear(peer, note{kind: kindAnswer, inquest: inquest, number: host.View().Number, group: g})
		}
		return host.inquests[g] == nil
	}
	earlier, present := open(), open()
	if concludes(earlier) {
		t.Fatal("the answers to an earlier inquest ended this one")
	}
	if !concludes(present) {
		t.Error("its own answers did not end it")
	}
}
