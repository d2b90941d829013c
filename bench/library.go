package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// inLibrary builds libtandem on the side-car's simulated match, and returns the median of an advance that a C program makes, in microseconds.
func inLibrary(folder string) (float64, error) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return 0, fmt.Errorf("finding the module's own folder: %w", err)
	}
	program := filepath.Join(folder, "advance")
	var out []byte
	for _, command := range [][]string{
		{"scripts/library", folder},
		{"cc", "-O2", "-DTANDEM_LIBRARY", "-I" + folder, "-o", program, "bench/testdata/advance.c", "-L" + folder, "-ltandem", "-Wl,-rpath," + folder},
		{program, "{" + sidecarRules + "}", strconv.Itoa(sidecarRounds * sidecarCalls), strconv.Itoa(rollbackDepth)},
	} {
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Dir = string(bytes.TrimSpace(module))
		cmd.Env = append(os.Environ(), "GOFLAGS=-tags=simulated")
		cmd.Stderr = os.Stderr
		out, err = cmd.Output()
		if err != nil {
			return 0, fmt.Errorf("%s: %w", command[0], err)
		}
	}
	return strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
}
