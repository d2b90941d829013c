package replay

import (
	"errors"
	"io"
)

// maxIndexed bounds the whole scenes that a file is entered by. Beyond it, every other one is left out.
const maxIndexed = 1 << 16

// Scene is the entities, events and messages that a peer saw in a frame. Package replica codes its Data.
type Scene struct {
	Match, Frame int
	// Whole says that Data can be read without the scenes before it.
	Whole bool
	Data  []byte
}

func (s *Scene) after(match, frame int) bool {
	return s.Match > match || s.Match == match && s.Frame > frame
}

func (s *Scene) appendHead(b []byte) []byte {
	b = appendNumber(appendNumber(b, s.Match), s.Frame)
	if s.Whole {
		return append(b, 1)
	}
	return append(b, 0)
}

func parseScene(body []byte) (Scene, bool) {
	f := fields{rest: body}
	s := Scene{Match: f.number(maxFrame), Frame: f.number(maxFrame), Whole: f.number(1) == 1}
	s.Data = f.rest
	return s, !f.failed
}

// Scenes yields a file's scenes in order.
type Scenes struct {
	name    string
	decoder *decoder // nil if there are none
	cut     bool
	head    *Scene // has been read, and is not due yet
	over    bool

	wholes       []wholeScene
	seen, stride int // wholes has one in stride of those seen, where 0 is every one
}

type wholeScene struct {
	Scene // without its data
	position
}

func (s *Scenes) index(scene *Scene, at position) {
	if !scene.Whole {
		return
	}
	if len(s.wholes) == maxIndexed {
		for i := range maxIndexed / 2 {
			s.wholes[i] = s.wholes[2*i]
		}
		s.wholes = s.wholes[:maxIndexed/2]
		s.stride = 2 * max(s.stride, 1)
	}
	if s.seen%max(s.stride, 1) == 0 {
		s.wholes = append(s.wholes, wholeScene{Scene{Match: scene.Match, Frame: scene.Frame}, at})
	}
	s.seen++
}

func (s *Scenes) open(steps *decoder, cut bool) (err error) {
	s.cut, s.over = cut, len(s.wholes) == 0
	if !s.over {
		s.decoder, err = newDecoder(steps.file, steps.size)
	}
	return err
}

// Rewind goes to the last whole scene that is due in a frame, or else to the first.
func (s *Scenes) Rewind(match, frame int) {
	if s.decoder == nil {
		return
	}
	from := s.wholes[0]
	for _, whole := range s.wholes {
		if !whole.after(match, frame) {
			from = whole
		}
	}
	s.head, s.over = nil, false
	_ = s.decoder.goTo(place{position: from.position}) // it reads nothing
}

// Next returns the next scene of a match if it is due in a frame, and otherwise nil. It passes over those
// of earlier matches. An error means that the file has changed since Open.
func (s *Scenes) Next(match, frame int) (*Scene, error) {
	for !s.over && (s.head == nil || s.head.Match < match) {
		e, err := s.decoder.next()
		s.head, s.over = e.scene, err != nil
		if err != nil && !errors.Is(err, io.EOF) && (!s.cut || !errors.Is(err, errCut)) {
			return nil, refusal(s.name, err)
		}
	}
	if s.over || s.head.after(match, frame) {
		return nil, nil
	}
	scene := s.head
	s.head = nil
	return scene, nil
}
