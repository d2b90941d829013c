package socket

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/wire"
)

func TestMain(m *testing.M) {
	var logged bytes.Buffer
	log.SetOutput(&logged)
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		if logged.Len() > 0 {
			fmt.Printf("FAIL: the standard logger was given %q\n", logged.String())
			code = 1
		}
		os.Exit(code)
	}))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type senderFunc func(wire.Addr, []byte)

func (f senderFunc) Send(to wire.Addr, b []byte)             { f(to, b) }
func (f senderFunc) SendShort(to wire.Addr, b []byte, _ int) { f(to, b) }
func (f senderFunc) Release(uint16)                          {}

var near = emulate.Conditions{Delay: 10 * time.Millisecond}
