package main

import (
	"context"
	"errors"

	"github.com/tandem/tandem/p2p"
)

// The buttons that the page can offer.
const (
	retry = "retry"
	host  = "host"
)

var failures = []struct {
	cause        error
	text, remedy string
}{
	{p2p.ErrBadCode, "This link is wrong or cut short. Ask for it again, and open all of it.", host},
	{p2p.ErrNoRoom, "This room has ended, or the link is wrong. Ask for a new link.", host},
	{p2p.ErrRoomFull, "This room is full. Try again when someone has left.", retry},
	{p2p.ErrPassword, "This link is wrong, or its room has a password. Ask for the link again, or join with peer play --password.", host},
	{p2p.ErrMismatch, "This room plays another game, or another version of this one. Ask for a new link.", host},
	{p2p.ErrRefused, "The room has refused you. Check the link, or ask for a new one.", host},
	{p2p.ErrNotAdmitted, "This server does not admit the arena without a key. Ask whoever runs it.", ""},
	{p2p.ErrLimit, "The server is too busy, or is stopping. Try again in a minute.", retry},
	{p2p.ErrUnreachable, unreachable, retry},
	{context.DeadlineExceeded, unreachable, retry},
}

const unreachable = "The room does not answer. Check your network, and ask whether its game is still running."

// explain says why the page is in no room, and which button may help.
func explain(err error) (text, remedy string) {
	for _, f := range failures {
		if errors.Is(err, f.cause) {
			return f.text, f.remedy
		}
	}
	return "The room could not be entered: " + err.Error() + ". Check the link.", retry
}
