package live

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/cmd/internal/view"
	"github.com/tandem/tandem/p2p"
)

// Screens implements view.Source.
func (s *Stage) Screens() (screens []view.Screen) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range s.actors {
		screens = append(screens, a.Screens()...)
	}
	return screens
}

// Overview implements view.Source. The room is as the oldest player sees it, with everyone's links.
func (s *Stage) Overview() view.Overview {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.network.conditions
	controls := &view.Network{RTTMS: rttMS(c), Loss: c.Loss, MaxRTTMS: s.limits.MaxRTTMS, MaxLoss: s.limits.MaxLoss, Full: s.full()}
	o := view.Overview{Mode: view.Demo}
	for i, a := range s.actors {
		if own := view.Describe(view.Demo, a.room); i == 0 {
			o = own
		} else {
			o.Links, o.Meters = append(o.Links, own.Links...), append(o.Meters, own.Meters...)
			o.Members = withMember(o.Members, own.Members, a.peer)
		}
		for _, b := range s.actors[i+1:] {
			if slices.Contains(a.plug.cut, b.plug) {
				controls.Cuts = append(controls.Cuts, [2]int{a.peer, b.peer})
			}
		}
	}
	o.Network = controls
	o.Notes = s.notes.Latest()
	return o
}

func rttMS(c p2p.Conditions) float64 { return float64(2*c.Delay) / float64(time.Millisecond) }

// withMember adds a peer that the oldest player has not met yet, or has split from.
func withMember(members, from []view.Member, peer int) []view.Member {
	isIt := func(m view.Member) bool { return m.Peer == peer }
	if slices.ContainsFunc(members, isIt) {
		return members
	}
	return append(members, from[slices.IndexFunc(from, isIt)])
}

// Do implements view.Source.
func (s *Stage) Do(order view.Order) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return errors.New("the demo has ended")
	}
	switch order.Do {
	case view.DoPad:
		if a := s.actor(order.Peer); a != nil {
			return a.Do(order)
		}
	case view.DoNetwork:
		if order.RTTMS != nil {
			s.network.conditions.Delay = time.Duration(*order.RTTMS / 2 * float64(time.Millisecond))
		}
		if order.Loss != nil {
			s.network.conditions.Loss = *order.Loss
		}
		s.network.apply()
	case view.DoCut, view.DoMend:
		a, b := s.actor(order.Peer), s.actor(order.Other)
		if a == nil || b == nil || a == b {
			return errors.New("a link needs two players who are still here")
		}
		s.network.setCut(a.plug, b.plug, order.Do == view.DoCut)
		outcome := map[string]string{view.DoCut: "cut", view.DoMend: "mended"}[order.Do]
		s.notes.Say(fmt.Sprintf("The link from %s to %s is %s", a.name, b.name, outcome))
	case view.DoKill:
		return s.killHost()
	case view.DoAdd:
		return s.add()
	}
	return nil
}

func (s *Stage) killHost() error {
	if len(s.actors) < 2 {
		return errors.New("the host is the last player; add another first")
	}
	host := s.actor(s.actors[0].room.Stats().Host)
	if host == nil {
		return errors.New("the others have not chosen a new host yet")
	}
	s.remove(host)
	s.notes.Say(host.name + " was killed")
	return nil
}

// full also counts the seats of killed players, who keep them until the timeout.
func (s *Stage) full() bool {
	taken := len(s.actors)
	if taken > 0 {
		taken = max(taken, len(s.actors[0].room.Lobby().Players))
	}
	return max(taken, len(s.actors)+s.joining) >= s.rules.Players
}

func (s *Stage) add() error {
	if s.full() {
		return fmt.Errorf("all %d seats are taken", s.rules.Players)
	}
	name, code := names[s.entered%len(names)], ""
	if len(s.actors) > 0 {
		code = s.actors[0].room.Code()
	}
	s.entered++
	s.joining++
	s.tasks.Go(func() {
		if err := s.enter(name, code); err != nil && s.life.Err() == nil {
			s.notes.Say(fmt.Sprintf("%s could not join: %v", name, err))
		}
	})
	return nil
}
