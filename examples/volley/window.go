package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image/png"
	"log"
	"os"
	"sync"
	"time"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/inpututil"

	"github.com/tandem/tandem/examples/volley/court"
	"github.com/tandem/tandem/p2p"
)

// killCam is how much of a rally is shown again after its point.
const killCam = 2 * time.Second

// hiddenAfter is longer than a slow frame, and shorter than the others wait for a player.
const hiddenAfter = 200 * time.Millisecond

var taunts = [...]string{"Nice one!", "Too slow!", "Oops."}

// window is an ebiten.Game. It turns keys into calls of the room, and the room's news into sounds.
type window struct {
	mu      sync.Mutex // between Ebitengine and keepUp
	updated time.Time
	live    scene
	again   *scene // the kill-cam, while there is one
	pad     court.Pad
	speed   float64 // of a replay
	speaker *speaker
	painter *painter
	done    error // once a screenshot has been taken, or keepUp has failed or ended
}

func newWindow(room *p2p.Room) (*window, error) {
	painter, err := newPainter()
	return &window{live: scene{room: room}, speed: 1, speaker: newSpeaker(*mute), painter: painter}, err
}

func (w *window) Layout(_, _ int) (width, height int) { return court.Width, screenHeight }

func (w *window) Update() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.updated = time.Now()
	if inpututil.IsKeyJustPressed(ebiten.KeyEscape) {
		return ebiten.Termination
	}
	var err error
	if len(w.live.room.Seats()) == 0 {
		err = w.steerReplay()
	} else if !*auto {
		err = w.readPad()
	}
	if err != nil {
		return err
	}
	return w.advance()
}

// keepUp plays on, with no key held, while Ebitengine calls no Update, as in a browser's hidden tab.
// It ends the game when ctx ends.
func (w *window) keepUp(ctx context.Context) {
	for ticks := time.Tick(time.Second / 60); ctx.Err() == nil; <-ticks {
		w.mu.Lock()
		if w.done == nil && *replay == "" && time.Since(w.updated) > hiddenAfter {
			if !*auto {
				w.pad.Left.Set(false)
				w.pad.Right.Set(false)
				w.pad.Jump.Set(false)
			}
			w.done = w.advance()
		}
		w.mu.Unlock()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.done = cmp.Or(w.done, context.Cause(ctx))
}

func (w *window) advance() error {
	var inputs [][]byte
	for _, seat := range w.live.room.Seats() {
		if *auto {
			court.Bot(&w.live.State, seat, &w.pad)
		}
		inputs = append(inputs, w.pad.Input())
	}
	effects, err := w.live.advance(inputs...)
	for _, e := range effects {
		err = errors.Join(err, w.follow(e))
	}
	for _, e := range w.live.tick.Events {
		switch e.Type {
		case p2p.Finished:
			w.live.Game = court.Game{}
		case p2p.Desync:
			err = fmt.Errorf("the games differ from frame %d on", e.Frame)
		}
	}
	return cmp.Or(err, w.advanceKillCam(), w.done)
}

func (w *window) readPad() error {
	either := func(a, b ebiten.Key) bool { return ebiten.IsKeyPressed(a) || ebiten.IsKeyPressed(b) }
	w.pad.Left.Set(either(ebiten.KeyA, ebiten.KeyLeft))
	w.pad.Right.Set(either(ebiten.KeyD, ebiten.KeyRight))
	w.pad.Jump.Set(either(ebiten.KeyW, ebiten.KeyUp))
	for i, taunt := range taunts {
		if inpututil.IsKeyJustPressed(ebiten.Key1+ebiten.Key(i)) && w.live.tick.Status == p2p.Playing {
			return w.live.room.SendCommand(w.live.room.Seats()[0], []byte(taunt))
		}
	}
	return nil
}

func (w *window) steerReplay() error {
	room, pressed := w.live.room, inpututil.IsKeyJustPressed
	switch {
	case pressed(ebiten.KeySpace) && w.live.tick.Status == p2p.Paused:
		return room.Resume()
	case pressed(ebiten.KeySpace):
		return room.Hold()
	case pressed(ebiten.KeyRight):
		return room.SingleStep()
	case pressed(ebiten.KeyLeft):
		return room.Seek(max(0, w.live.tick.Frame-3*room.Rules().TickRate))
	case pressed(ebiten.KeyUp):
		w.speed = min(2*w.speed, 8)
	case pressed(ebiten.KeyDown):
		w.speed = max(w.speed/2, 0.125)
	default:
		return nil
	}
	return room.SetReplaySpeed(w.speed)
}

// follow plays a jump or a hit as soon as it is predicted. A point cannot be taken back, so it waits to be confirmed.
func (w *window) follow(e p2p.Effect[court.Effect]) error {
	point := e.What.Kind == court.Point
	switch {
	case e.Stage == p2p.EffectCancelled:
		w.speaker.stop(e.What)
	case point == (e.Stage == p2p.EffectConfirmed):
		w.speaker.play(e.What)
	}
	if !point || e.Stage != p2p.EffectConfirmed || *replay != "" {
		return nil
	}
	log.Printf("the score is %d to %d", w.live.Blobs[0].Score, w.live.Blobs[1].Score)
	if w.live.Winner() >= 0 {
		if err := w.live.room.Finish(e.Frame + 2*court.Break); err != nil {
			return err
		}
	}
	room, err := w.live.room.LookBack(killCam)
	if err == nil {
		err = w.closeKillCam()
		w.again = &scene{room: room}
	}
	return err
}

func (w *window) advanceKillCam() error {
	if w.again == nil {
		return nil
	}
	_, err := w.again.advance()
	if w.again.tick.Status == p2p.Ended {
		return w.closeKillCam()
	}
	return err
}

func (w *window) closeKillCam() (err error) {
	if w.again != nil {
		err, w.again = w.again.room.Close(), nil
	}
	return err
}

func (w *window) Draw(screen *ebiten.Image) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.painter.paint(screen, &w.live, w.again)
	inBreak := w.live.Serves > 0 && w.live.ServeIn > 0 && w.live.ServeIn < court.Break/2
	if *screenshot != "" && w.done == nil && (inBreak || w.live.tick.Status == p2p.Ended) {
		w.done = savePNG(*screenshot, screen)
	}
}

// savePNG returns ebiten.Termination if all is well.
func savePNG(name string, screen *ebiten.Image) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	if err := errors.Join(png.Encode(file, screen), file.Close()); err != nil {
		return err
	}
	return ebiten.Termination
}
