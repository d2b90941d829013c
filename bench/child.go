package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"time"
)

// build compiles one of the module's programs into a folder.
func build(folder, pkg string) (program string, err error) {
	program = filepath.Join(folder, path.Base(pkg)+".exe")
	if out, err := exec.Command("go", "build", "-o", program, "github.com/tandem/tandem/"+pkg).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s, which needs the module's own folder: %w\n%s", pkg, err, out)
	}
	return program, nil
}

// child is a process that answers each line with a line.
type child struct {
	*exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func startChild(program string, args ...string) (*child, error) {
	c := &child{Cmd: exec.Command(program, args...)}
	in, err1 := c.StdinPipe()
	out, err2 := c.StdoutPipe()
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	// Fd makes the pipes block, as a game's would. Go's poller would add its own time to every answer.
	for _, pipe := range []any{in, out} {
		if file, ok := pipe.(interface{ Fd() uintptr }); ok {
			file.Fd()
		}
	}
	c.in = in
	c.out = bufio.NewReaderSize(out, 64<<10)
	return c, c.Start()
}

// ask returns an answer that is valid until the next.
func (c *child) ask(line []byte) (answer []byte, took time.Duration, err error) {
	start := time.Now()
	_, err = c.in.Write(line)
	if err == nil {
		answer, err = c.out.ReadSlice('\n')
	}
	return answer, time.Since(start), err
}

func (c *child) stop() {
	_ = c.in.Close()
	_ = c.Wait() // the figures have been taken, so its exit code does not matter
}

// residentMiB works on Linux.
func residentMiB(pid int) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmRSS:")
	var kib float64
	_, err = fmt.Sscan(rest, &kib)
	return kib / 1024, err
}
