package live

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/tandem/tandem/cmd/internal/arena"
	"github.com/tandem/tandem/cmd/internal/view"
	"github.com/tandem/tandem/p2p"
)

func TestANewcomerDoesNotAnnounceThoseBeforeIt(t *testing.T) {
	stage := staged(t, StageConfig{Players: 4})
	plays := func(n int) func() bool {
		return func() bool {
			screens := stage.Screens()
			return len(screens) == n && !slices.ContainsFunc(screens, func(s view.Screen) bool { return s.Status != p2p.Playing })
		}
	}
	eventually(t, "four players", plays(4))
	// A host that dies while it is still handing out votes is replaced only at the timeout.
	begun := stage.Screens()[0].Frame
	eventually(t, "a second of play", func() bool { return stage.Screens()[0].Frame > begun+60 })
	if err := stage.Do(view.Order{Do: view.DoKill}); err != nil {
		t.Fatal(err)
	}
	eventually(t, "a new host", func() bool { return strings.Contains(fmt.Sprint(stage.Overview().Notes), "Ada fell silent") })
	if err := stage.Do(view.Order{Do: view.DoAdd}); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the newcomer", plays(4))
	notes := strings.Join(stage.Overview().Notes, "; ")
	_, since, killed := strings.Cut(notes, "Ada was killed")
	if !killed || strings.Count(since, "joined") != 1 || !strings.Contains(since, "Eli joined") {
		t.Errorf("the events are: %s", notes)
	}
}

// crowd is a room that stands still, in which every score has two digits.
type crowd struct {
	mode  view.Mode
	names []string
}

func (c crowd) Overview() view.Overview {
	o := view.Overview{Mode: c.mode, Code: "K7QX-M2PA-9TRD-4HWN-C8YE@192.168.100.200:40211"}
	for i, name := range c.names {
		o.Members = append(o.Members, view.Member{Peer: i, Seat: i, Name: name, Present: true})
		o.Meters = append(o.Meters, view.Meter{Peer: i, QueueMS: 123})
	}
	if c.mode == view.Demo {
		o.Network = new(view.Network)
	}
	return o
}

func (c crowd) Screens() (screens []view.Screen) {
	for i := range c.names {
		fighters := slices.Repeat([]view.Fighter{{Score: 23}}, len(c.names))
		screens = append(screens, view.Screen{Peer: i, Seat: i, Status: p2p.Playing, Frame: 12345, Radius: 16 * arena.Unit, Fighters: fighters})
		if c.mode != view.Demo {
			break
		}
	}
	return screens
}

func (crowd) Do(view.Order) error { return nil }

// nothingIsCut holds if every name, score and reading lies within all that is around it.
const nothingIsCut = `all(".chip, .screen b, .badge, .frame, #map text, #code").every(e => {
	const box = e.getBoundingClientRect();
	for (let outer = e.closest("svg") ?? e; box.width && outer; outer = outer.parentElement) {
		const edge = outer.getBoundingClientRect();
		if (box.left < edge.left - 1 || box.right > edge.right + 1 || box.top < edge.top - 1 || box.bottom > edge.bottom + 1) return false;
	}
	return e.closest("svg") || e.scrollWidth <= e.clientWidth + 1;
}) && all(".screen canvas").every(e => e.clientHeight >= 90) && document.documentElement.scrollWidth <= innerWidth`

func TestNamesAndScoresFit(t *testing.T) {
	long := slices.Repeat([]string{"Wolfgang Amadeus", "Bo", "שלום", "WWWWWWWWWWWWWWWWWWWWWWWW"}, 4)
	for _, c := range []crowd{{view.Demo, names[:8]}, {view.Demo, names[:]}, {view.Play, long[:4]}, {view.Play, long}} {
		t.Run(fmt.Sprint(c.mode, len(c.names)), func(t *testing.T) {
			b := open(t, c)
			b.until(`all(".scores .chip").length && all("#queue .chip").length`)
			for _, width := range []int64{1360, 1000, 700, 390, 320} {
				b.do(chromedp.EmulateViewport(width, 840))
				b.until(fmt.Sprint("innerWidth == ", width, " && ", nothingIsCut))
				b.photograph(fmt.Sprint(c.mode, len(c.names), "-", width))
			}
		})
	}
}

func TestSlidersShowWhatIsSetAndLeaveTheArrowsToThePlayer(t *testing.T) {
	stage := staged(t, StageConfig{Players: 1, Link: p2p.Conditions{Delay: 402500 * time.Microsecond, Loss: 0.004}})
	b := open(t, stage)
	t.Run("values", func(t *testing.T) {
		b := tab{t, b.ctx}
		b.until(`text("output") == "805 ms|0.4%" && all("input").map(e => e.value).join() == "805,0.4"`)
		b.run(`const [e] = all("#rtt"); e.value = 700; e.dispatchEvent(new Event("input"))`)
		eventually(t, "700 ms", func() bool { return stage.Overview().Network.RTTMS == 700 })
	})
	t.Run("arrows", func(t *testing.T) {
		b := tab{t, b.ctx}
		b.click(".screen")
		b.until(`all(".steered").length == 1`)
		b.run(`addEventListener("keydown", event => { window.reachedControl ||= !event.defaultPrevented })`)
		for _, c := range []struct {
			control, key string
			facing       [2]int32
		}{{"#rtt", "ArrowLeft", [2]int32{-arena.Unit, 0}}, {"#loss", "ArrowUp", [2]int32{0, arena.Unit}}, {"#pair", "ArrowDown", [2]int32{0, -arena.Unit}}} {
			b.run(`all("` + c.control + `")[0].focus()`)
			b.holding(c.key, func() bool { return own(stage).Facing == c.facing })
		}
		b.until(`window.reachedControl === false`)
	})
}

// suspendable is a source whose program can be stopped.
type suspendable struct {
	view.Source
	running chan struct{} // holds a value while the program is stopped
}

func (s suspendable) Screens() []view.Screen {
	s.running <- struct{}{}
	<-s.running
	return s.Source.Screens()
}

func TestASuspendedPeerIsNoticedOnScreen(t *testing.T) {
	source := suspendable{crowd{view.Play, names[:4]}, make(chan struct{}, 1)}
	b := open(t, source)
	b.do(chromedp.EmulateViewport(390, 600))
	b.until(`all(".screen").length`)
	b.run(`scrollTo(0, 600)`)
	func() {
		source.running <- struct{}{}
		defer func() { <-source.running }()
		b.until(`scrollY > 0 && text("#notice").includes("not answering") && all("#notice")[0].getBoundingClientRect().top >= 0`)
	}()
	b.until(`text("#notice") == ""`)
}

func TestAnIdlePageLeavesTheFighterToTheOther(t *testing.T) {
	p := playing(t, "Ada", "", 1)
	busy, idle := open(t, p), open(t, p)
	busy.until(`all(".steered").length`)
	idle.until(`all(".steered").length`)
	// A button acts only when it goes down, so a second shove shows that the idle page has let go of it.
	shoves, last, start := 0, int32(0), p.Screens()[0].Frame
	busy.holding("KeyJ", func() bool {
		now := own(p).Shoving
		if now > last {
			shoves++
		}
		last = now
		return shoves > 0 && p.Screens()[0].Frame > start+2*arena.TickRate
	})
	if shoves != 1 {
		t.Errorf("one press gave %d shoves", shoves)
	}
	idle.holding("KeyD", func() bool { return own(p).At[0] > 2*arena.Unit })
}

func TestOddNamesKeepTheirPlace(t *testing.T) {
	host := playing(t, "שלום", "", 4)
	b := open(t, host)
	for _, name := range []string{"   ", "\u3164\u200b", "\u2069\u202eBo"} {
		playing(t, name, host.room.Code(), 0)
	}
	t.Run("blank", func(t *testing.T) {
		tab{t, b.ctx}.until(`["Player 2 joined", "Player 3 joined", "Bo joined"].every(note => text("#notes li").split("|").includes(note))`)
	})
	t.Run("right to left", func(t *testing.T) {
		tab{t, b.ctx}.until(`all(".scores .chip").length == 4 && all(".scores .chip").every(chip => {
			const node = chip.lastChild, score = node.data.lastIndexOf(" ") + 1, range = new Range();
			const box = (from, to) => (range.setStart(node, from), range.setEnd(node, to), range.getBoundingClientRect());
			return box(0, score - 1).right <= box(score, node.length).left + 1;
		})`)
	})
}

// split is a room that has lost its other players.
type split struct{ crowd }

func (s split) Overview() view.Overview {
	o := s.crowd.Overview()
	o.Trouble = view.Trouble{Text: "The others are gone.", Rejoin: true}
	return o
}

func TestANoticeOverARunningGameCanBeDismissed(t *testing.T) {
	b := open(t, split{crowd{view.Play, names[:1]}})
	b.until(`text("#notice").startsWith("The others are gone. To join again")`)
	b.click("#dismiss")
	b.until(`all("#queue .chip").length && text("#notice") == ""`) // the plots need several overviews
}
