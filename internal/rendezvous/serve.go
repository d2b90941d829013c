package rendezvous

import (
	"context"
	"time"

	"github.com/tandem/tandem/internal/directory"
	"github.com/tandem/tandem/internal/stream"
)

func (n *Node) accept() {
	for {
		conn, err := n.server.Accept(context.Background())
		if err != nil {
			return
		}
		n.workers.Go(func() { n.serve(conn) })
	}
}

// serve answers one connection's requests until it ends.
func (n *Node) serve(conn *stream.Conn) {
	stay, evict := context.WithCancel(context.Background())
	defer evict()
	context.AfterFunc(stay, conn.Abort)
	var client *directory.Client
	n.locked(func(now time.Duration) { client = n.directory.Connect(now, conn.Identity(), conn.Source(), evict) })
	defer conn.Close()
	defer n.locked(func(now time.Duration) { n.directory.Disconnect(now, client) })
	for {
		request, err := conn.Read()
		if err != nil || !sleep(stay, client.Pace(n.now())) {
			return
		}
		answer, last := n.answer(stay, n.directory.Read(client, request))
		if conn.Write(answer) != nil || last {
			return
		}
	}
}

func (n *Node) answer(ctx context.Context, r *directory.Request) (answer []byte, last bool) {
	n.locked(func(now time.Duration) { n.directory.Decide(now, r) })
	if c, question := n.cluster.Load(), r.Question(); c != nil && question != nil && !c.ask(ctx, question, r.Hear) {
		r.Unanswered()
	}
	n.locked(func(now time.Duration) { answer, last = n.directory.Reply(now, r) })
	return answer, last
}
