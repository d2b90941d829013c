package browser

import (
	"strconv"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/signalling"
)

// What needs a browser is tested in package integration.

func TestALineIsReplacedOnlyWhenItsSendingGoesUnanswered(t *testing.T) {
	var h health
	h.sent(0)
	if h.wantsChannel(time.Minute, true) {
		t.Error("one lost datagram makes it suspect")
	}
	for range suspectSends {
		h.sent(time.Second)
	}
	if h.wantsChannel(time.Second, true) || !h.wantsChannel(suspectAfter, true) {
		t.Error("a burst makes it suspect, or a long silence does not")
	}
	for range quickTries {
		h.failed(time.Minute)
	}
	if h.wantsChannel(time.Minute+time.Second, false) || !h.wantsChannel(time.Minute+slowRetry, false) {
		t.Error("it does not back off, or never tries again")
	}
	h.heard(2 * time.Minute)
	if h.wantsChannel(time.Hour, true) || h.idle(2*time.Minute+time.Second) || !h.idle(time.Hour) {
		t.Error("an answer does not clear it")
	}
}

func TestANameKeepsItsAddress(t *testing.T) {
	var n names
	for given, want := range map[string]string{"Node.Test.": "node.test", "node.test": "node.test", "localhost": "127.0.0.1", "2001:db8::1": "2001:db8::1"} {
		if addr, ok := n.addr(signalling.Address{Host: given, Port: 9}); !ok || n.host(addr.Addr()) != want || addr.Port() != 9 {
			t.Errorf("%s is %v, which is %s", given, addr, n.host(addr.Addr()))
		}
	}
	for i := range maxNames {
		if _, ok := n.addr(signalling.Address{Host: "n" + strconv.Itoa(i)}); ok != (i < maxNames-1) {
			t.Errorf("name %d: %v", i, ok)
		}
	}
}
