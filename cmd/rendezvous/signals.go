package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// termination tells SIGTERM from the other ends of a command's context.
type termination chan os.Signal

func watchTermination() termination {
	t := make(termination, 1)
	signal.Notify(t, syscall.SIGTERM)
	return t
}

func (t termination) stop() { signal.Stop(t) }

// grace is called once the command's context has ended. After SIGTERM it returns a context
// that lasts until the timeout or another signal, and otherwise one that has ended.
func (t termination) grace(timeout time.Duration) (context.Context, context.CancelFunc) {
	again, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// Stop waits for a signal that is still being handed out.
	t.stop()
	if len(t) == 0 {
		timeout = 0
	}
	ctx, cancel := context.WithTimeout(again, timeout)
	return ctx, func() { cancel(); release() }
}
