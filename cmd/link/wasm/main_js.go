// Wasm is the peer inside the page of cmd/link. It talks to wasm.js of package page, in the JSON that peer play's
// server would carry.
package main

import (
	"context"
	"encoding/json"
	"strings"
	"syscall/js"
	"time"

	"github.com/tandem/tandem/cmd/internal/arena"
	"github.com/tandem/tandem/cmd/internal/player"
	"github.com/tandem/tandem/cmd/internal/view"
	"github.com/tandem/tandem/p2p"
)

const (
	seats         = 4
	overviewEvery = 200 * time.Millisecond
	enterPatience = 45 * time.Second
)

func main() {
	page := js.Global().Get("arenaPage")
	node := page.Get("node").String()
	room, err := enter(node, strings.TrimSpace(page.Get("invitation").String()), page.Get("name").String())
	if err != nil {
		text, remedy := explain(err)
		page.Call("fail", text, remedy)
	} else {
		play(page, player.New(room, node))
		_ = room.Close() // it records nothing
	}
	select {} // the page may still call, and takes an exit for a crash
}

// enter joins by the invitation if there is one, and else hosts.
func enter(node, invitation, name string) (*p2p.Room, error) {
	identity, err := p2p.LoadIdentity("arena")
	if err != nil {
		return nil, err
	}
	options := p2p.Options{Game: arena.FilledName, Rendezvous: node, Identity: identity, Players: []p2p.Player{{Name: name}}}
	ctx, cancel := context.WithTimeout(context.Background(), enterPatience)
	defer cancel()
	if invitation == "" {
		return p2p.Host(ctx, options, player.Rules(seats))
	}
	return p2p.Join(ctx, options, invitation)
}

// play returns once the peer is out of the room, and the page has been told why.
func play(page js.Value, p *player.Player) {
	tell := func(what string, news any) {
		text, _ := json.Marshal(news) // these types always can be
		page.Call(what, string(text))
	}
	page.Call("deliverBy", js.FuncOf(func(_ js.Value, args []js.Value) any {
		var order view.Order
		err := json.Unmarshal([]byte(args[0].String()), &order)
		if err == nil {
			err = p.Do(order)
		}
		if err != nil {
			return err.Error()
		}
		return ""
	}))
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = p.Run(context.Background()) // the overview has the reason
	}()
	overviews := time.Tick(overviewEvery)
	for {
		select {
		case <-p.Drawn():
			tell("screens", p.Screens())
		case <-overviews:
			tell("overview", p.Overview())
		case <-done:
			tell("overview", p.Overview())
			return
		}
	}
}
