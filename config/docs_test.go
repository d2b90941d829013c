package config

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tandem/tandem/internal/manual"
)

func reference(t *testing.T) string {
	t.Helper()
	page, err := os.ReadFile("../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(page), "\r\n", "\n")
}

func TestTheManualListsEverySetting(t *testing.T) {
	for program, settings := range map[string]table{"peer": new(Peer).settings(), "rendezvous": new(Node).settings()} {
		rows := [][]string{{"Key", "Flag", "Variable", "Default", "Meaning"}}
		for _, s := range settings {
			fallback := "none"
			if s.fallback != "" {
				fallback = "`" + s.fallback + "`"
			}
			only := map[command]string{serve: "serve ", serve | doctor: "serve ", demo: "demo "}[s.commands]
			rows = append(rows, []string{"`" + s.key + "`", "`" + only + "--" + s.flag + "`", "`" + variable(s.key) + "`", fallback, s.help})
		}
		manual.Holds(t, "../docs/configuration.md", program, manual.Table(rows))
	}
}

func TestReferenceExamplesLoad(t *testing.T) {
	examples := regexp.MustCompile("(?s)```(yaml|toml|json)\n(.*?)```").FindAllStringSubmatch(reference(t), -1)
	if len(examples) == 0 {
		t.Fatal("found no example")
	}
	for _, example := range examples {
		p, err := LoadPeer(parsed(t, DemoFlags, "--config", written(t, "peer."+example[1], example[2])))
		if err != nil || p.Rendezvous == "" || p.Demo.Loss != 0.05 {
			t.Errorf("the %s example gives %+v, %v", example[1], p, err)
		}
	}
}
