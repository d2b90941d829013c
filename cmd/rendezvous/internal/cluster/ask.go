package cluster

import (
	"context"
	"encoding/json"
	"net/netip"
	"slices"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/tandem/tandem/internal/signalling"
)

const (
	// repeatEvery is above most round trips, and lets a question be put three times before a node gives up.
	repeatEvery = 250 * time.Millisecond
	// maxDatagram leaves room for memberlist's seal within any path's MTU.
	maxDatagram = 1100
	// maxQuestions bounds those that we have open, and those that wait for our answer.
	maxQuestions = 4096
	maxStreams   = 128
	// answerers are few, as each answer takes the node's lock.
	answerers = 2
)

// envelope is a question or an answer.
type envelope struct {
	Number uint64 `json:"number"`
	From   string `json:"from"`
	// To keeps a restarted node from taking what was meant for its last run.
	To string `json:"to"`
	// ReplyTo marks a question. The one who is asked may not have heard of the asker yet.
	ReplyTo netip.AddrPort `json:"reply_to,omitzero"`
	Body    []byte         `json:"body"`
}

// delivery tells a long message that is on its way from its repeats.
type delivery struct {
	to       string
	number   uint64
	question bool
}

// Ask implements rendezvous.Cluster. With too many questions open it asks nobody, and waits for the
// context to end, so that the caller does not take the silence for a no.
func (c *Cluster) Ask(ctx context.Context, question []byte, each func(from signalling.Address, answer []byte) bool) {
	select {
	case <-c.met:
	case <-ctx.Done():
		return
	}
	waiting := slices.Clone(c.others())
	answers := make(chan envelope, 2*len(waiting))
	number, ok := c.open(answers)
	if !ok {
		<-ctx.Done()
		return
	}
	defer c.settle(number)
	for repeat := time.After(0); len(waiting) > 0; {
		select {
		case <-repeat:
			alive := c.others()
			waiting = slices.DeleteFunc(waiting, func(m member) bool { return indexOf(alive, m.name) < 0 })
			for _, m := range waiting {
				c.send(m.gossip, envelope{number, c.name, m.name, c.gossip, question})
			}
			repeat = time.After(repeatEvery)
		case answer := <-answers:
			if i := indexOf(waiting, answer.From); i >= 0 {
				if !each(waiting[i].Address, answer.Body) {
					return
				}
				waiting = slices.Delete(waiting, i, i+1)
			}
		case <-ctx.Done():
			return
		}
	}
}

func indexOf(members []member, name string) int {
	return slices.IndexFunc(members, func(m member) bool { return m.name == name })
}

func (c *Cluster) open(answers chan envelope) (number uint64, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.pending) >= maxQuestions {
		return 0, false
	}
	c.asked++
	c.pending[c.asked] = answers
	return c.asked, true
}

func (c *Cluster) settle(number uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.pending, number)
}

// send never waits for the network. Whatever is lost, the asker's repeat makes up for.
func (c *Cluster) send(to netip.AddrPort, e envelope) {
	text, _ := json.Marshal(e) // it has no field that could fail
	node := &memberlist.Node{Name: e.To, Addr: to.Addr().AsSlice(), Port: to.Port()}
	if len(text) <= maxDatagram {
		c.note(c.list.SendBestEffort(node, text))
		return
	}
	d := delivery{e.To, e.Number, e.ReplyTo.IsValid()}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.streamed[d] || len(c.streamed) >= maxStreams {
		return
	}
	c.streamed[d] = true
	go func() { // it ends within twice TCPTimeout, and Leave has no reason to wait
		c.note(c.list.SendReliable(node, text))
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.streamed, d)
	}()
}

func (c *Cluster) note(err error) {
	if err != nil {
		c.log.Debug("cannot send to a node", "error", err)
	}
}

// receive runs in memberlist's goroutines, so it drops a message rather than wait.
func (c *Cluster) receive(text []byte) {
	var e envelope
	if json.Unmarshal(text, &e) != nil || e.To != c.name {
		return
	}
	queue := c.inbox
	if !e.ReplyTo.IsValid() {
		c.mu.Lock()
		queue = c.pending[e.Number]
		c.mu.Unlock()
	}
	select {
	case queue <- e:
	default:
	}
}

func (c *Cluster) answer() {
	for {
		select {
		case q := <-c.inbox:
			c.send(q.ReplyTo, envelope{Number: q.Number, From: c.name, To: q.From, Body: c.config.Answer(q.Body)})
		case <-c.life.Done():
			return
		}
	}
}

// delegate is the cluster as memberlist.Delegate. It has no state to spread but its card.
type delegate struct{ c *Cluster }

func (d delegate) NodeMeta(int) []byte           { return d.c.card() }
func (d delegate) NotifyMsg(text []byte)         { d.c.receive(text) }
func (delegate) GetBroadcasts(_, _ int) [][]byte { return nil }
func (delegate) LocalState(bool) []byte          { return nil }
func (delegate) MergeRemoteState([]byte, bool)   {}
