// Surface prints what a release promises to keep, one sorted line for each promise: the Go API, the
// commands and their flags, the settings, the metrics and the side-car's messages. An addition only adds
// lines, so a change is compatible if every line of the last release is still there. .ci/api checks that.
//
// Run it from the module's root. It is not apidiff, which compares a type from another package by its
// name alone, and so would miss a change to an internal type behind an alias.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
)

func main() {
	log.SetFlags(0)
	var all []string
	for _, part := range []func() ([]string, error){goAPI, commands, settings, metrics, sidecar, sidecarWords} {
		lines, err := part()
		if err != nil {
			log.Fatal(err)
		}
		all = append(all, lines...)
	}
	slices.Sort(all)
	fmt.Println(strings.Join(slices.Compact(all), "\n"))
}

func output(program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", cmd, err)
	}
	return string(out), nil
}
