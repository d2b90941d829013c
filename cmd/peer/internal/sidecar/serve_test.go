package sidecar

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/tandem/tandem/internal/rpc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func message(id, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%q,"params":%s}`, id, method, params)
}

func TestBlankLinesAndByteOrderMarksAreSkipped(t *testing.T) {
	var out strings.Builder
	err := Serve(t.Context(), strings.NewReader("\r\n \n\ufeff"+message("8", "stats", "[]")+"\r\n"), &out, rpc.Config{})
	if got := out.String(); err != nil || strings.Count(got, "\n") != 1 || !strings.Contains(got, "host or join first") {
		t.Errorf("the answers are %q: %v", got, err)
	}
}

func TestAGameThatIsGoneEndsTheService(t *testing.T) {
	answers, out := io.Pipe()
	answers.Close()
	if err := Serve(t.Context(), strings.NewReader(message("1", "hello", "{}")), out, rpc.Config{}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func TestALineOverTheLimitIsSkipped(t *testing.T) {
	const limit = 3 * pieceBytes
	longest := strings.Repeat("x", limit-1)
	lines := newLineReader(strings.NewReader(longest + "\n" + longest + "x\n" + longest + longest + "\nlast"))
	lines.limit = limit
	for i, want := range []struct {
		line string
		err  error
	}{{longest, nil}, {"", errLineTooLong}, {"", errLineTooLong}, {"last", nil}, {"", io.EOF}} {
		if line, err := lines.next(); string(line) != want.line || !errors.Is(err, want.err) {
			t.Errorf("line %d has %d bytes: %v", i, len(line), err)
		}
	}
}

// FuzzLines compares the reader with a plain split. Its buffer is small, so that lines span several pieces.
func FuzzLines(f *testing.F) {
	const piece, limit = 16, 40
	f.Add("a\r\n\n\ufeff b \n" + strings.Repeat("c", limit-1) + "\n" + strings.Repeat("d", limit) + "\nlast")
	f.Fuzz(func(t *testing.T, text string) {
		lines := lineReader{bufio.NewReaderSize(strings.NewReader(text), piece), limit}
		for line := range strings.Lines(text) {
			want, wantErr := string(trimLine([]byte(line))), error(nil)
			if len(line) > limit {
				want, wantErr = "", errLineTooLong
			} else if want == "" {
				continue
			}
			if got, err := lines.next(); string(got) != want || !errors.Is(err, wantErr) {
				t.Fatalf("for %q it gave %q, %v", line, got, err)
			}
		}
		if got, err := lines.next(); !errors.Is(err, io.EOF) {
			t.Errorf("after the end it gave %q, %v", got, err)
		}
	})
}
