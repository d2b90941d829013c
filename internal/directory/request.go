package directory

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tandem/tandem/internal/signalling"
)

// Request is a client's request on its way to an answer. It passes through Read, Decide and Reply, and
// between the last two it may have a Question for the other nodes. The steps are apart so that a node
// holds its lock, which the relay needs too, neither for a signature nor for the network.
type Request struct {
	client  *Client
	message signalling.Message
	reply   signalling.Message // unless there is an err
	err     error

	question *question
	pages    []signalling.Page // of a Query: ours, and then the other nodes'
}

// errUnsure is ErrNoHost to the peer, who asks again: the room may have been on a node that has just
// died, and be about to open elsewhere.
var errUnsure = fmt.Errorf("a node has not answered: %w", signalling.ErrNoHost)

// Serve takes a request through all steps, on a node that has no lock and no cluster.
func (d *Directory) Serve(now time.Duration, c *Client, request []byte) (answer []byte, last bool) {
	r := d.Read(c, request)
	d.Decide(now, r)
	return d.Reply(now, r)
}

// Pace counts a request, and says how long it should wait. Like Read, it may run beside calls for others.
func (c *Client) Pace(now time.Duration) time.Duration {
	a := allowance{time.Second / requestsPerSecond, requestBurst}
	wait := a.wait(now, c.pace)
	c.pace = a.less(now, c.pace)
	return wait
}

// Read decodes a request, and checks its credential, signature and ranges. It may run beside any call
// that is not for the same client.
func (d *Directory) Read(c *Client, request []byte) *Request {
	r := &Request{client: c}
	switch {
	case c.refusal != nil:
		r.err = c.refusal
	case len(request) > d.config.Limits.MessageBytes:
		r.err = signalling.ErrTooLong
	case signalling.IsLater(request): // the peer keeps its entry
		r.err = signalling.ErrUnknownRequest
	default:
		r.message, r.err = signalling.Decode(request)
	}
	if r.err == nil {
		r.err = d.check(c, r.message)
	}
	return r
}

func (d *Directory) check(c *Client, m signalling.Message) error {
	if h, ok := m.(signalling.Hello); ok {
		return d.admit(c, h)
	}
	if !c.greeted { // it has no game, and no credential
		if err := d.admit(c, signalling.Hello{Versions: signalling.Spoken}); err != nil {
			return err
		}
	}
	var statement *signalling.Statement
	var sound bool
	switch m := m.(type) {
	case signalling.Register:
		statement, sound = &m.Statement, true
	case signalling.Publish:
		statement = &m.Statement
		sound = m.Advert.Validate() == nil
	case signalling.Knock:
		sound = true
	case signalling.Query:
		sound = m.Limit >= 1 && m.Limit <= signalling.MaxPage && signalling.ValidateTags(m.Tags) == nil
	case signalling.Seek:
		sound = m.Players >= 2 && m.Players <= maxGroup && signalling.ValidateTags(m.Tags) == nil && len(m.Trips) <= maxTrips
	}
	switch {
	case statement != nil && (statement.Claim.Identity != c.identity || !statement.Valid()):
		return signalling.ErrUnproven
	case !sound:
		return signalling.ErrBadMessage
	}
	return nil
}

func (d *Directory) admit(c *Client, h signalling.Hello) (err error) {
	switch {
	case c.greeted || len(h.Game) > maxGameName:
		return signalling.ErrBadMessage
	case !signalling.Spoken.Shares(h.Versions):
		return nil // it is told our versions, and says itself what is wrong
	case d.config.Admit != nil:
		c.life, err = d.config.Admit(Applicant{c.identity, h.Game, h.Credential})
	}
	if err == nil {
		c.greeted, c.game, c.returning = true, h.Game, h.Returning
	}
	return err
}

// Decide carries a request out, as far as this node can.
func (d *Directory) Decide(now time.Duration, r *Request) {
	if r.err != nil {
		return
	}
	switch c := r.client; m := r.message.(type) {
	case signalling.Hello:
		r.reply = d.welcome(c)
	case signalling.Register:
		r.reply, r.err = d.register(now, c, m, nil)
	case signalling.Publish:
		r.reply, r.err = d.register(now, c, m.Register, &m.Advert)
	case signalling.Seek:
		r.reply, r.err = d.seek(now, c, m)
	case signalling.Knock:
		r.reply, r.err = d.knock(now, c, m)
		if errors.Is(r.err, signalling.ErrNoRoom) {
			r.question = &question{Locate: m.Code}
			if _, moving := d.placement.moved[m.Code]; moving {
				r.err = signalling.ErrNoHost
			}
		}
	case signalling.Query:
		if d.lists.spent(now, c.source) {
			r.err = signalling.ErrTooOften
			return
		}
		d.lists.charge(now, c.source)
		r.question = &question{List: &m, Game: c.game}
		r.pages = []signalling.Page{d.registry.page(now, c.game, m)}
	}
}

func (d *Directory) welcome(c *Client) signalling.Welcome {
	w := signalling.Welcome{Versions: signalling.Spoken, Embedded: d.config.Embedded}
	if !c.greeted {
		return w
	}
	w.Rationed = d.rationed
	w.Expires = int(min(c.life, signalling.MaxExpiry).Seconds())
	siblings := d.placement.rank(string(c.identity[:]), false)
	for _, sibling := range siblings[:min(len(siblings), signalling.MaxSiblings)] {
		w.Siblings = append(w.Siblings, sibling.String())
	}
	return w
}

// hide notes whether a client is relay-only. An entry cannot change its mind, as its relay session
// would not follow.
func (d *Directory) hide(c *Client, hidden bool) error {
	switch {
	case c.room == nil && hidden && d.rationed:
		return signalling.ErrRelayBudget
	case c.room != nil && hidden != c.hidden:
		return signalling.ErrBadMessage
	}
	c.hidden = hidden
	return nil
}

func (d *Directory) register(now time.Duration, c *Client, m signalling.Register, advert *signalling.Advert) (signalling.Message, error) {
	if err := d.hide(c, m.Hidden); err != nil {
		return nil, err
	}
	// A room that takes a new key stays on the node of its old one.
	if room := m.Statement.Claim.Code; d.registry.rooms[room] == nil && c.statement == nil {
		if to, ok := d.placement.movedTo(room); ok {
			return signalling.Moved{Node: to.String()}, nil
		}
		if d.placement.draining {
			return d.placement.sendOn(room.String())
		}
	}
	reply, err := d.registry.register(now, c, m.Statement)
	if err != nil {
		return nil, err
	}
	d.registry.advertise(c, advert)
	d.placement.registered(now, c)
	return reply, nil
}

func (d *Directory) knock(now time.Duration, c *Client, k signalling.Knock) (signalling.Message, error) {
	// A right code is refused too, or guessing would go on at full speed.
	if d.guesses.spent(now, c.source) {
		return nil, signalling.ErrGuessing
	}
	if err := d.hide(c, k.Hidden); err != nil {
		return nil, err
	}
	return d.registry.knock(now, c, k)
}

func (d *Directory) seek(now time.Duration, c *Client, m signalling.Seek) (signalling.Message, error) {
	if c.room != nil {
		return nil, signalling.ErrBadMessage
	}
	name := queueName{c.game, strings.Join(slices.Compact(slices.Sorted(slices.Values(m.Tags))), " "), m.Players}
	if key := fmt.Sprint(name); (c.seeker == nil || c.seeker.group == nil) && !d.placement.keepsQueue(key) {
		d.queues.leave(c)
		return d.placement.sendOn(key)
	}
	return d.queues.hear(now, c, name, m), nil
}

// Question returns what to ask the other nodes after Decide, or nil. It, Hear and Unanswered touch only
// the request.
func (r *Request) Question() []byte {
	if r.question == nil {
		return nil
	}
	return marshal(*r.question)
}

// Hear takes a node's answer to the Question, and reports whether more are wanted.
func (r *Request) Hear(from signalling.Address, text []byte) (more bool) {
	var answer response
	switch {
	case json.Unmarshal(text, &answer) != nil:
	case r.question.List != nil:
		r.pages = append(r.pages, answer.Page)
	case answer.Here:
		r.reply = signalling.Moved{Node: from.String()}
		r.err = nil
		return false
	case answer.Moving:
		r.err = signalling.ErrNoHost
	}
	return true
}

// Unanswered says that some node has not answered the Question in time.
func (r *Request) Unanswered() {
	if errors.Is(r.err, signalling.ErrNoRoom) {
		r.err = errUnsure
	}
}

// Reply returns the answer to send, and whether to close the connection after it.
func (d *Directory) Reply(now time.Duration, r *Request) (answer []byte, last bool) {
	if r.err != nil {
		return d.refuse(now, r.client, r.err)
	}
	if r.pages != nil {
		r.reply = cut(merge(r.pages), r.question.List.Limit)
	}
	switch r.reply.(type) {
	case signalling.Registered:
		delete(d.probation, r.client)
	case signalling.Opened, signalling.Seeking:
		d.probation[r.client] = now + d.config.JoinerLife
	case signalling.Moved:
		d.redirects++
	}
	return signalling.Encode(r.reply), false
}

func (d *Directory) refuse(now time.Duration, c *Client, err error) (answer []byte, last bool) {
	wrongCode := errors.Is(err, signalling.ErrNoRoom)
	if wrongCode || errors.Is(err, errUnsure) {
		d.guesses.charge(now, c.source)
	}
	if wrongCode {
		c.wrongCodes++
		if c.wrongCodes >= MaxWrongCodes {
			err = signalling.ErrGuessing
		}
	}
	reason := signalling.Reason(err)
	// The level is low because strangers choose how often this happens.
	d.config.Logger.Debug("refused a request", "reason", reason, "error", err)
	d.refused[reason]++
	return signalling.Encode(signalling.Refusal(reason)), signalling.EndsConnection(err)
}
