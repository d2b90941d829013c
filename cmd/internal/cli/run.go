package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tandem/tandem/config"
)

const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
)

// Run executes a command and returns its exit code: 0 when it is done, 1 when
// it failed, and 2 for wrong usage or configuration. It prints the error, so
// the command should not.
//
// SIGINT or SIGTERM cancels the command's context, and a second one ends the
// process. A closed pipe shows as an error from Write.
func Run(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	signal.Ignore(syscall.SIGPIPE)

	root.Version = Version()
	root.SilenceErrors, root.SilenceUsage = true, true
	refuseRepeats(root)
	markOwnErrors(root)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitDone
	}

	code, message := exitFailed, strings.TrimSpace(err.Error())
	_, own := errors.AsType[ownError](err)
	_, usage := errors.AsType[usageError](err)
	switch {
	case errors.Is(err, config.ErrInvalid):
		code = exitUsage
	case usage || !own:
		code = exitUsage
		message += fmt.Sprintf("\nRun '%s --help' for usage.", cmd.CommandPath())
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		message = "interrupted"
	}
	stderr := &backlog{out: root.ErrOrStderr()}
	fmt.Fprintf(stderr, "%s: %s\n", root.Name(), message)
	stderr.flush()
	return code
}

// refuseRepeats makes each command fail if a flag that takes one value is given two. pflag would keep the last.
func refuseRepeats(c *cobra.Command) {
	var repeated error
	c.Flags().VisitAll(func(f *pflag.Flag) {
		if _, isSlice := f.Value.(pflag.SliceValue); !isSlice && f.Value.Type() != "list" && f.NoOptDefVal == "" {
			f.Value = &single{Value: f.Value, onRepeat: func() {
				repeated = fmt.Errorf("--%s is given twice, with different values; keep one", f.Name)
			}}
		}
	})
	if run := c.RunE; run != nil {
		c.RunE = func(c *cobra.Command, args []string) error {
			if repeated != nil {
				return Usage(repeated)
			}
			return run(c, args)
		}
	}
	for _, sub := range c.Commands() {
		refuseRepeats(sub)
	}
}

// single is a flag's value that notices a second one. An error from Set would show that, and it may be a secret.
type single struct {
	pflag.Value
	first    *string
	onRepeat func()
}

func (s *single) Set(text string) error {
	if s.first != nil && *s.first != text {
		s.onRepeat()
	}
	s.first = &text
	return s.Value.Set(text)
}

// Usage marks an error as the fault of the command line. Usage(nil) is nil.
func Usage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// ownError came from a command's code. Cobra's errors have no type, and all
// concern usage, so they are known by not being this.
type ownError struct{ error }

func (e ownError) Unwrap() error { return e.error }

func markOwnErrors(c *cobra.Command) {
	for _, hook := range []*func(*cobra.Command, []string) error{
		&c.PersistentPreRunE, &c.PreRunE, &c.RunE, &c.PostRunE, &c.PersistentPostRunE,
	} {
		if run := *hook; run != nil {
			*hook = func(c *cobra.Command, args []string) error {
				if err := run(c, args); err != nil {
					return ownError{err}
				}
				return nil
			}
		}
	}
	for _, sub := range c.Commands() {
		markOwnErrors(sub)
	}
}

// release is set by the linker, in scripts/release.
var release string

// Version is the release that the program was built as, or else the tag or
// commit that go build stamped on it, or else "(devel)", as under go run.
func Version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
