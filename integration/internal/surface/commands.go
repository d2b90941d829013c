package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	subcommandList = regexp.MustCompile(`(?s)\nAvailable Commands:\n(.*?)\n\n`)
	flagLine       = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)`)
	settingRow     = regexp.MustCompile("^\\| `([^`]+)` \\| `[^`]+` \\| `(TANDEM_\\w+)` \\|")
	metricName     = regexp.MustCompile("`(tandem_\\w+)`")
)

// commands builds the programs, and reads their help.
func commands() (lines []string, err error) {
	dir, err := os.MkdirTemp("", "surface")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if _, err := output("go", "build", "-o", dir+string(filepath.Separator), "./cmd/peer", "./cmd/rendezvous"); err != nil {
		return nil, err
	}
	for queue := []string{"peer", "rendezvous"}; len(queue) > 0; queue = queue[1:] {
		words := strings.Fields(queue[0] + " --help")
		help, err := output(filepath.Join(dir, words[0]), words[1:]...)
		if err != nil {
			return nil, err
		}
		name := "command " + queue[0]
		lines = append(lines, name)
		_, flags, _ := strings.Cut(help, "\nFlags:\n")
		for _, found := range flagLine.FindAllStringSubmatch(flags, -1) {
			lines = append(lines, name+" "+found[2])
			if found[1] != "" {
				lines = append(lines, name+" "+found[1]+" is "+found[2])
			}
		}
		if found := subcommandList.FindStringSubmatch(help); found != nil {
			for line := range strings.Lines(found[1]) {
				if sub := strings.Fields(line)[0]; sub != "help" && sub != "completion" { // those are cobra's
					queue = append(queue, queue[0]+" "+sub)
				}
			}
		}
	}
	return lines, nil
}

// settings reads the reference, which a test of package config holds to the code.
func settings() (lines []string, err error) {
	page, err := os.ReadFile("docs/configuration.md")
	var program string
	for line := range strings.Lines(string(page)) {
		if heading, ok := strings.CutPrefix(line, "## "); ok {
			program = strings.TrimSpace(heading)
		} else if found := settingRow.FindStringSubmatch(line); found != nil {
			lines = append(lines, "setting "+program+" "+found[1]+" "+found[2])
		}
	}
	return lines, err
}

// metrics reads the reference too, which a test of the node's admin port holds to the code.
func metrics() (lines []string, err error) {
	page, err := os.ReadFile("docs/hosting.md")
	for _, found := range metricName.FindAllStringSubmatch(string(page), -1) {
		lines = append(lines, "metric "+found[1])
	}
	return lines, err
}
