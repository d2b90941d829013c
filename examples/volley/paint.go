package main

import (
	"bytes"
	"fmt"
	"image/color"
	"math"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/text/v2"
	"github.com/hajimehoshi/ebiten/v2/vector"
	"golang.org/x/image/font/gofont/gobold"

	"github.com/tandem/tandem/examples/volley/court"
	"github.com/tandem/tandem/p2p"
)

const screenHeight, floor = 480, 410

var (
	sky, sea, sand = color.RGBA{0x8f, 0xd3, 0xf4, 0xff}, color.RGBA{0x2f, 0x9c, 0xc9, 0xff}, color.RGBA{0xf2, 0xd9, 0xa0, 0xff}
	sun, ink       = color.RGBA{0xff, 0xf0, 0xb3, 0xff}, color.RGBA{0x1d, 0x2b, 0x3a, 0xff}
	shadow         = color.RGBA{A: 0x30}
	teams          = [2]color.RGBA{{0xe8, 0x4d, 0x5b, 0xff}, {0x5b, 0x47, 0xc9, 0xff}}
)

// painter draws scenes.
type painter struct {
	font  *text.GoTextFaceSource
	inset *ebiten.Image
}

func newPainter() (*painter, error) {
	font, err := text.NewGoTextFaceSource(bytes.NewReader(gobold.TTF))
	return &painter{font, ebiten.NewImage(court.Width, screenHeight)}, err
}

// paint draws the match, and over it a kill-cam, which may be nil.
func (p *painter) paint(screen *ebiten.Image, live, again *scene) {
	p.paintCourt(screen, live)
	for seat, b := range live.Blobs {
		p.write(screen, fmt.Sprint(b.Score), 64, float32(90+seat*(court.Width-180)), 20, teams[seat])
		if at := live.blobs[seat]; b.SaysFor > 0 {
			p.write(screen, string(bytes.TrimRight(b.Says[:], "\x00")), 20, at.x, at.y-court.BlobRadius-34, ink)
		}
	}
	if again != nil {
		const scale, width, left, top = 0.4, court.Width * 0.4, court.Width * 0.3, 20
		p.paintCourt(p.inset, again)
		vector.FillRect(screen, left-4, top-4, width+8, screenHeight*scale+8, ink, false)
		options := &ebiten.DrawImageOptions{Filter: ebiten.FilterLinear}
		options.GeoM.Scale(scale, scale)
		options.GeoM.Translate(left, top)
		screen.DrawImage(p.inset, options)
		p.write(screen, "REPLAY", 16, left+44, top+6, ink)
	}
	p.write(screen, headline(live), 32, court.Width/2, 230, ink)
	p.write(screen, footer(live), 14, court.Width/2, screenHeight-28, ink)
}

func headline(s *scene) string {
	switch status := s.tick.Status; {
	case status == p2p.Waiting:
		return "Waiting for a player"
	case status == p2p.Ended:
		return "The match is over"
	case s.Winner() >= 0:
		return [...]string{"Red wins!", "Purple wins!"}[s.Winner()]
	}
	return ""
}

func footer(s *scene) string {
	stats := s.room.Stats()
	switch {
	case *replay != "":
		return "Space holds     → steps     ← goes back     ↑ ↓ set the speed"
	case len(stats.Peers) == 0:
		return s.room.Code()
	}
	return fmt.Sprintf("← → move     ↑ jumps     1 2 3 talk          ping %d ms     %d rollbacks", stats.Peers[0].RTT.Milliseconds(), stats.Rollbacks)
}

func (p *painter) paintCourt(dst *ebiten.Image, s *scene) {
	dst.Fill(sky)
	vector.FillCircle(dst, 660, 210, 40, sun, true)
	vector.FillRect(dst, 0, floor-90, court.Width, 60, sea, false)
	vector.FillRect(dst, 0, floor-30, court.Width, screenHeight, sand, false)
	vector.StrokeLine(dst, court.Width/2, floor, court.Width/2, floor-court.NetHeight, 8, ink, true)
	if s.tick.Frame == 0 {
		return
	}
	for seat, at := range s.blobs {
		vector.FillRect(dst, at.x-court.BlobRadius, floor, 2*court.BlobRadius, 5, shadow, true)
		var dome vector.Path
		dome.Arc(at.x, at.y, court.BlobRadius, math.Pi, 0, vector.Clockwise)
		options := &vector.DrawPathOptions{AntiAlias: true}
		options.ColorScale.ScaleWithColor(teams[seat])
		vector.FillPath(dst, &dome, nil, options)
		x, y := at.x+float32(20-40*seat), at.y-24
		down, across := math.Sincos(math.Atan2(float64(s.ball.y-y), float64(s.ball.x-x)))
		vector.FillCircle(dst, x, y, 8, color.White, true)
		vector.FillCircle(dst, x+3*float32(across), y+3*float32(down), 4, ink, true)
	}
	if s.Serves > 0 {
		vector.FillRect(dst, s.ball.x-court.BallRadius, floor, 2*court.BallRadius, 4, shadow, true)
		vector.FillCircle(dst, s.ball.x, s.ball.y, court.BallRadius, ink, true)
		vector.FillCircle(dst, s.ball.x, s.ball.y, court.BallRadius-2, color.White, true)
	}
}

// write centres a line of text below a point.
func (p *painter) write(dst *ebiten.Image, line string, size float64, x, y float32, c color.Color) {
	options := &text.DrawOptions{}
	options.PrimaryAlign = text.AlignCenter
	options.GeoM.Translate(float64(x), float64(y))
	options.ColorScale.ScaleWithColor(c)
	text.Draw(dst, line, &text.GoTextFace{Source: p.font, Size: size}, options)
}
