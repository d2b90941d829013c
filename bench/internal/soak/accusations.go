package soak

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
)

// accusations is every player's log. All are honest, so it fails the run if one finds an offence in
// another. A guest that does shows it in no other way. Real rooms log from goroutines of their own.
type accusations struct{ first atomic.Pointer[error] }

func (*accusations) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (a *accusations) WithAttrs([]slog.Attr) slog.Handler             { return a }
func (a *accusations) WithGroup(string) slog.Handler                  { return a }

func (a *accusations) Handle(_ context.Context, record slog.Record) error {
	for attr := range record.Attrs {
		if attr.Key == "offence" {
			a.first.CompareAndSwap(nil, new(fmt.Errorf("an honest peer was accused of sending %v", attr.Value)))
		}
	}
	return nil
}

func (a *accusations) err() error {
	if err := a.first.Load(); err != nil {
		return *err
	}
	return nil
}
