package replica

import "testing"

func TestMessengerKeepsAMessageUntilItsRoleIsHeld(t *testing.T) {
	b, l := testBasics()
	ms := &messenger{basics: b, singletons: &singletons{basics: b}, loopback: newMailbox(0, nil), routes: routes{byKey: map[routeKey]*route{}}}
	b.peers.host = 1
	want(t, "the error", ms.post(envelope{Message: Message{Data: []byte("hi")}, role: role{host: true}}, nil), nil)

	b.peers.host = 0
	ms.dispatchAll()
	ms.deliverAll()
	want(t, "messages while the former host may have taken it", len(b.store.news.messages), 0)
	ms.settle(l.mail, receipt{number: 1, holder: 0})
	ms.dispatchAll()
	ms.deliverAll()
	want(t, "messages once that has returned it", len(b.store.news.messages), 1)
	want(t, "bytes that are kept", ms.routes.bytes, 0)
}
