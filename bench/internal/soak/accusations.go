package soak

import (
	"context"
	"fmt"
	"log/slog"
)

// accusations is every player's log. All are honest, so it fails the run if one finds an offence in
// another. A guest that does shows it in no other way.
type accusations struct{ run *run }

func (accusations) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (a accusations) WithAttrs([]slog.Attr) slog.Handler             { return a }
func (a accusations) WithGroup(string) slog.Handler                  { return a }

func (a accusations) Handle(_ context.Context, record slog.Record) error {
	for attr := range record.Attrs {
		if attr.Key == "offence" && a.run.err == nil {
			a.run.err = fmt.Errorf("at %v, an honest peer was accused of sending %v", a.run.Now().Round(ms), attr.Value)
		}
	}
	return nil
}
