package need_test

import (
	"fmt"
	"os"
	"runtime"
	"testing"

	"github.com/tandem/tandem/internal/need"
)

// ending notes how a test would have ended.
type ending struct {
	testing.TB
	how string
}

func (e *ending) Skip(args ...any) {
	e.how = "skip: " + fmt.Sprint(args...)
	runtime.Goexit()
}

func (e *ending) Fatalf(format string, args ...any) {
	e.how = "fail: " + fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestAMissingToolSkipsUnlessItIsRequired(t *testing.T) {
	const advice = "lathe is not installed; on Debian, `apt install lathe` installs it"
	t.Setenv("PATH", t.TempDir())
	for required, want := range map[string]string{"": "skip: " + advice, "1": "fail: LAB_REQUIRED is set, and " + advice} {
		t.Setenv("LAB_REQUIRED", required)
		e, ended := &ending{TB: t}, make(chan struct{})
		go func() {
			defer close(ended)
			need.Tool(e, "lathe", "apt install lathe")
		}()
		<-ended
		if e.how != want {
			t.Errorf("got %q, want %q", e.how, want)
		}
	}
}

func TestAToolIsFoundOffThePath(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("LAB_REQUIRED", "1")
	if got := need.Tool(t, "no-such-tool", "", "/no/such/tool", self); got != self {
		t.Errorf("got %q", got)
	}
}
