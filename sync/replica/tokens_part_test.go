package replica

import (
	"testing"

	"github.com/tandem/tandem/authority"
)

func TestTokensTakeOnlyALaterOneAndThenStopWriting(t *testing.T) {
	b, l := testBasics()
	tk := &tokens{basics: b, outbox: &outbox{relevance: relevance{basics: b}}, drawing: &drawing{basics: b}}
	tk.outbox.open(l)
	e := addPoint(b, 0, 0)
	tk.outbox.takeSlot(e)
	theirs := authority.Token{Owner: authority.Holder{Peer: 1, Space: 2}}
	tk.learn(e.group, theirs)
	want(t, "the role under a token of our epoch", e.group.Role, authority.Owner)

	theirs.Epoch = theirs.Next()
	tk.learn(e.group, theirs)
	want(t, "the role under a later one", e.group.Role, authority.Stale)
	want(t, "that we write it", e.ours(), false)
}
