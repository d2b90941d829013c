package live

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/tandem/tandem/cmd/internal/arena"
	"github.com/tandem/tandem/cmd/internal/player"
	"github.com/tandem/tandem/cmd/internal/view"
	"github.com/tandem/tandem/cmd/peer/internal/web"
	"github.com/tandem/tandem/p2p"
)

type seated struct {
	*player.Player
	room *p2p.Room
}

// playing runs a Player until the test ends. It hosts if there is no code.
func playing(t *testing.T, name, code string, seats int) seated {
	t.Helper()
	options := p2p.Options{Game: arena.FilledName, Listen: "127.0.0.1:0", Players: []p2p.Player{{Name: name}}}
	options.Emulate.Delay = 20 * time.Millisecond
	var room *p2p.Room
	var err error
	if code == "" {
		room, err = p2p.Host(t.Context(), options, player.Rules(seats))
	} else {
		room, err = p2p.Join(t.Context(), options, code)
	}
	if err != nil {
		t.Fatal(err)
	}
	p, done := player.New(room, ""), make(chan error)
	go func() { done <- p.Run(t.Context()) }()
	t.Cleanup(func() {
		if err := <-done; !errors.Is(err, context.Canceled) {
			t.Errorf("%s stopped: %v", name, err)
		}
		room.Close()
	})
	return seated{p, room}
}

func staged(t *testing.T, config StageConfig) *Stage {
	t.Helper()
	config.Logger = quiet
	stage, err := OpenStage(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stage.Close)
	return stage
}

func own(source view.Source) view.Fighter {
	screen := source.Screens()[0]
	return screen.Fighters[screen.Seat]
}

func TestKeysAndGamepadMoveThePlayer(t *testing.T) {
	p := playing(t, "Ada", "", 1) // with no bot to push it about
	b := open(t, p)
	b.until(`text(".screen .badge") == "host|you"`)
	b.holding("KeyD", func() bool { return own(p).At[0] > 2*arena.Unit })
	b.holding("ArrowUp", func() bool { return own(p).At[1] > 2*arena.Unit })
	b.holding("KeyK", func() bool { return own(p).Shot != [4]int32{} })

	b.run(`navigator.getGamepads = () => [null, {axes: [0, 1], buttons: []}]`)
	eventually(t, "the stick's effect", func() bool { return own(p).At[1] < -2*arena.Unit })
	b.run(`navigator.getGamepads = () => [{axes: [], buttons: [{pressed: true}]}]`)
	eventually(t, "the button's effect", func() bool { return own(p).Shoving > 0 })
}

func TestGuestsReplaceBotsAndShowAsText(t *testing.T) {
	host := playing(t, "Ada", "", 4)
	b := open(t, host)
	b.until(`/^Ada \d+(\|Bot \d+){3}$/.test(text(".scores .chip"))`)
	b.until(fmt.Sprintf(`text("#code") == %q`, host.room.Code()))
	b.run(`navigator.clipboard.writeText = async code => { window.copied = code }`)
	b.click("#copy")
	b.until(`window.copied == text("#code") && text("#copy") == "Copied"`)

	playing(t, "<i>Bo</i>", host.room.Code(), 0)
	playing(t, "", host.room.Code(), 0)
	b.until(`/^Ada \d+\|<i>Bo<\/i> \d+\|Player 3 \d+\|Bot \d+$/.test(text(".scores .chip"))`)
	b.until(`["#map", "#notes", "#ping"].every(s => text(s).includes("<i>Bo</i>")) && all("i").length == 0`)
	// The third link is between the guests, who have to tell of it.
	b.until(`all("#map [data-path=direct]").length == 3`)
	b.until(`readings("#ping").every(ms => ms >= 40) && readings("#traffic").every(rate => rate > 1)`)
	b.photograph("play")
}

func TestDemoControlsActOnTheRooms(t *testing.T) {
	stage := staged(t, StageConfig{Players: 3, Link: p2p.Conditions{Delay: 10 * time.Millisecond}})
	b := open(t, stage)
	const allPlay = `all(".frame").every(e => e.dataset.status == "playing")`
	slide := func(id string, value int) {
		b.run(fmt.Sprintf(`const [e] = all("#%s"); e.value = %d; e.dispatchEvent(new Event("input"))`, id, value))
	}
	b.until(`all(".screen").length == 3 && all("#map [data-path=direct]").length == 3 && ` + allPlay)

	slide("rtt", 200)
	b.until(`readings("#ping").filter(ms => ms > 190).length == 3 && readings("#depth").some(frames => frames >= 1)`)
	slide("rtt", 80)
	slide("loss", 20)
	stage.mu.Lock()
	first := stage.actors[0].room
	stage.mu.Unlock()
	eventually(t, "loss", func() bool { return first.Stats().Peers[0].Loss > 0.1 })
	slide("loss", 0)

	b.click("#add")
	b.until(`all(".screen").length == 4 && all("#map [data-path=direct]").length == 6 && ` + allPlay)

	b.click("#cut")
	b.until(`all("#map [data-pair='0-1']:not([data-path=direct], [data-path=none]) .cut").length && text("#cut") == "Mend link"`)
	b.click("#cut")
	b.until(`all("#map [data-pair='0-1'][data-path=direct]").length`)

	b.click(".screen")
	b.until(`all(".steered").length == 1`)
	b.holding("KeyS", func() bool { return own(stage).Facing == [2]int32{0, -arena.Unit} && own(stage).At[1] < -12*arena.Unit })

	b.click("#kill")
	b.until(`all(".screen").length == 3 && text(".badge").includes("host") && ` + allPlay)
	b.until(`text("#notes").includes("fell silent")`) // it has said no goodbye
	b.click("#add")                                   // the code has outlived the host
	b.until(`text(".screen b").includes("Eli") && ` + allPlay)
}

func TestWatcherFollowsAGameInAndOut(t *testing.T) {
	watcher := new(web.Watcher)
	b := open(t, watcher)
	b.until(`text("#summary").startsWith("Waiting")`)
	host := playing(t, "Ada", "", 2)
	playing(t, "Bo", host.room.Code(), 0)
	watcher.Watch(host.room)
	b.until(`text("#ping").includes("Bo") && readings("#traffic").some(rate => rate > 1) && all("#map .link").length == 1`)
	b.until(`readings("#queue").length == 1 && readings("#queue")[0] < 100`)
	b.photograph("watch")
	watcher.Watch(nil)
	b.until(`text("#summary").startsWith("Waiting") && all("#map *").length == 0`)
}

// TestPortrait takes the README's picture, once the plots are full.
func TestPortrait(t *testing.T) {
	if *screenshots == "" {
		t.Skip("it runs only with -screenshots")
	}
	stage := staged(t, StageConfig{Players: 4, Link: p2p.Conditions{Delay: 40 * time.Millisecond, Jitter: 4 * time.Millisecond, Loss: 0.03}})
	b := open(t, stage)
	start := stage.Screens()[0].Frame
	at := func(second int, order view.Order) {
		eventually(t, "the time to pass", func() bool { return stage.Screens()[0].Frame > start+second*arena.TickRate })
		if err := stage.Do(order); err != nil {
			t.Fatal(err)
		}
	}
	at(10, view.Order{Do: view.DoNetwork, RTTMS: new(180.0)})
	at(20, view.Order{Do: view.DoNetwork, RTTMS: new(120.0)})
	at(24, view.Order{Do: view.DoCut, Peer: 1, Other: 2})
	at(32, view.Order{})
	b.photograph("demo")
}
