package cli

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestUnreadLogDropsAndCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		b := &backlog{out: w}
		fmt.Fprintln(b, "first")
		synctest.Wait()

		const lines, lineBytes = 3000, 1024
		for range lines {
			fmt.Fprintln(b, strings.Repeat("x", lineBytes-1))
		}
		start := time.Now()
		if b.flush(); time.Since(start) != flushTimeout {
			t.Errorf("flush waited %v for an unread pipe", time.Since(start))
		}

		go func() {
			b.flush()
			fmt.Fprintln(b, "last")
			b.flush()
			w.Close()
		}()
		all, _ := io.ReadAll(r)
		text, kept := string(all), maxBacklog/lineBytes
		end := fmt.Sprintf("dropped_lines=%d\nlast\n", lines-kept)
		if !strings.HasPrefix(text, "first\n") || strings.Count(text, "x\n") != kept || !strings.HasSuffix(text, end) {
			t.Errorf("kept %d lines, and ended with %q", strings.Count(text, "x\n"), text[max(0, len(text)-100):])
		}
	})
}
