package p2p

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/guard"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/p2p/internal/driver"
	"github.com/tandem/tandem/p2p/internal/match/control"
)

// Offer is a group of strangers that QuickMatch has found.
type Offer struct {
	_ [0]func() // rules out == and unkeyed literals, so that any field can be added

	// RTT is about the longest round trip to expect to any of them.
	RTT time.Duration
}

// QuickMatch finds Rules.Players peers of one seat each who have asked for the same game, number and
// Rules.Tags, and enters a new room with them. It prefers those who are near, and looks further as it
// waits. One of them becomes the host, so all should give the same rules. Cancel the context to give up.
//
// Unless accept is nil, it is called on another goroutine for each group, and has 15 s to answer; its
// context ends if the group breaks up. After a no, ours or another's, the search goes on without the
// one who said it.
func QuickMatch(ctx context.Context, options Options, rules Rules, accept func(context.Context, Offer) bool) (*Room, error) {
	player, resolved, err := options.hosting(rules)
	if err != nil {
		return nil, err
	}
	if len(player.Players) != 1 || resolved.Players < 2 || options.Password != "" {
		return nil, fmt.Errorf("%w options: a quick match is for two or more peers with one seat each, and has no password", ErrInvalid)
	}
	resolved.Matched = true
	s := &search{options: options, config: options.config(player), rules: resolved, accept: accept}
	var found code.Code
	err = driver.Visit(ctx, options.network(), s.config, func(ask driver.Ask) (err error) {
		defer s.withdraw()
		found, err = s.run(ctx, ask)
		return err
	})
	if err == nil && s.hosted != nil && s.hosted.Code() == found.String() {
		return s.hosted, nil
	}
	if err := errors.Join(err, s.discard()); err != nil {
		return nil, err
	}
	return Join(ctx, options, found.String())
}

// groupOfEveryNode is the largest group that the first release's node forms. It calls a request for more malformed.
const groupOfEveryNode = 32

// search is one peer's side of a quick match.
type search struct {
	options Options
	config  driver.Config
	rules   roster.Rules
	accept  func(context.Context, Offer) bool

	offer    uint64    // the node's number for the group that we are in, or 0
	decided  chan bool // takes accept's answer to it
	cancel   context.CancelFunc
	deciding guard.Group
	hosted   *Room // that we have opened, for this group or an earlier one
}

// run waits for a group that all accept, and returns its room's code.
func (s *search) run(ctx context.Context, ask driver.Ask) (code.Code, error) {
	seek := signalling.Seek{Players: s.rules.Players, Tags: []string{queueTag(strings.Fields(s.rules.Tags))}}
	for {
		reply, err := ask(seek)
		if errors.Is(err, signalling.ErrBadMessage) && seek.Players > groupOfEveryNode {
			return 0, fmt.Errorf("%w: the node makes quick matches for at most %d players; ask its operator to update it", ErrMismatch, groupOfEveryNode)
		}
		state, _ := reply.(signalling.Seeking)
		if err != nil || state.Code != 0 {
			return state.Code, err
		}
		if state.Offer != s.offer {
			seek.Code = 0
			s.consider(ctx, state)
		}
		if state.Host && seek.Code == 0 && seek.Accept == s.offer {
			seek.Code, err = s.host(ctx)
			if err != nil {
				return 0, err
			}
			continue
		}
		select {
		case accepted := <-s.decided:
			if accepted {
				seek.Accept = s.offer
			} else {
				seek.Decline = s.offer
			}
		case <-time.After(signalling.SeekEvery):
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

// queueTag stands for a game's tags and for the protocol between members. Any node groups only seekers whose tags
// are equal, so even one of an earlier release keeps apart the peers that could not share a room. It is a
// hash because a game may have used up the tags that a node allows.
func queueTag(tags []string) string {
	sum := sha256.Sum256(fmt.Append(nil, []int(control.Protocols), slices.Compact(slices.Sorted(slices.Values(tags)))))
	return hex.EncodeToString(sum[:signalling.MaxTag/2])
}

// consider puts a group to the game, in place of the last.
func (s *search) consider(ctx context.Context, state signalling.Seeking) {
	s.withdraw()
	s.offer, s.decided = state.Offer, make(chan bool, 1)
	if s.offer != 0 {
		ctx, s.cancel = context.WithCancel(ctx)
		offer := Offer{RTT: time.Duration(state.Distance) * time.Millisecond}
		s.deciding.Go(func() { s.decided <- s.accept == nil || s.accept(ctx, offer) })
	}
}

// withdraw ends the game's time to decide, and waits for accept to return.
func (s *search) withdraw() {
	if s.cancel != nil {
		s.cancel()
	}
	s.deciding.Wait()
}

// host opens the group's room, in place of any that we have opened before.
func (s *search) host(ctx context.Context) (code.Code, error) {
	err := s.discard()
	if err == nil {
		s.hosted, err = s.options.newRoom(driver.Host(ctx, s.options.network(), s.config, s.rules))
	}
	if err != nil {
		return 0, err
	}
	return code.Parse(s.hosted.Code())
}

func (s *search) discard() (err error) {
	if s.hosted != nil {
		err, s.hosted = s.hosted.Close(), nil
	}
	return err
}
