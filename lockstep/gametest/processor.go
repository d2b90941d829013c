package gametest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"strings"
)

// processor is one kind of arithmetic that players have.
type processor struct {
	name    string
	goarch  string
	goamd64 string
	godebug string
	qemu    string // its name for the architecture
}

var processors = []processor{
	{name: "amd64", goarch: "amd64", goamd64: "v1", qemu: "x86_64"},
	// Even in a build for v1, math.Exp asks the processor whether it can fuse.
	{name: "amd64-without-fma", goarch: "amd64", goamd64: "v1", godebug: "cpu.fma=off", qemu: "x86_64"},
	{name: "amd64-v3", goarch: "amd64", goamd64: "v3", qemu: "x86_64"},
	// No flag gives this arithmetic on amd64, where the compiler has no rule to fuse a subtraction.
	{name: "arm64", goarch: "arm64", qemu: "aarch64"},
}

// errUnavailable is the cause of each reason to skip a processor.
var errUnavailable = errors.New("this machine cannot try it")

// build compiles the tests of the package in the working directory, and returns the command that runs them.
func (p processor) build(ctx context.Context, binary string) (command []string, err error) {
	command = []string{binary}
	foreign := p.goarch != runtime.GOARCH
	if foreign && runtime.GOOS == "linux" { // macOS and Windows emulate by themselves, or not at all
		qemu, err := p.emulator()
		if err != nil {
			return nil, err
		}
		command = []string{qemu, "-cpu", "max", binary}
	}
	if _, err := exec.LookPath("go"); err != nil {
		return nil, fmt.Errorf("%w: the go command is not in PATH", errUnavailable)
	}
	compile := exec.CommandContext(ctx, "go", append([]string{"test", "-c", "-vet=off", "-o", binary}, buildFlags()...)...)
	compile.Env = append(os.Environ(), "GOOS="+runtime.GOOS, "GOARCH="+p.goarch, "GOAMD64="+p.goamd64)
	if output, err := compile.CombinedOutput(); err != nil && foreign && ctx.Err() == nil {
		return nil, fmt.Errorf("%w: the package does not build for %s, as one with cgo does not without a C compiler for that:\n%s", errUnavailable, p.goarch, output)
	} else if err != nil {
		return nil, fmt.Errorf("go test -c: %w\n%s", err, output)
	}
	return command, nil
}

func (p processor) emulator() (string, error) {
	for _, name := range []string{"qemu-" + p.qemu, "qemu-" + p.qemu + "-static"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%w: qemu-%s is not in PATH; install the package qemu-user", errUnavailable, p.qemu)
}

// buildFlags are those of this program that can change what a game computes.
func buildFlags() (flags []string) {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			if s.Key == "-tags" || s.Key == "-gcflags" || s.Key == "-pgo" {
				flags = append(flags, s.Key+"="+s.Value)
			}
		}
	}
	return flags
}

// run runs a command that build returned, with further variables.
func (p processor) run(ctx context.Context, command []string, variables ...string) error {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = append(os.Environ(), variables...)
	if p.godebug != "" {
		cmd.Env = append(cmd.Env, "GODEBUG="+strings.TrimPrefix(os.Getenv("GODEBUG")+","+p.godebug, ","))
	}
	output, err := cmd.CombinedOutput()
	switch {
	case err == nil:
		return nil
	case cmd.Process == nil && ctx.Err() == nil:
		return fmt.Errorf("%w: the program does not start: %w", errUnavailable, err)
	case bytes.HasPrefix(output, []byte("This program can only be run on")): // from Go's runtime
		return fmt.Errorf("%w: %s", errUnavailable, bytes.TrimSpace(output))
	}
	return fmt.Errorf("the test failed there: %w\n%s", err, output)
}
