package config

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

func reference(t *testing.T) string {
	t.Helper()
	page, err := os.ReadFile("../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(page), "\r\n", "\n")
}

func TestReferenceListsEverySetting(t *testing.T) {
	page := reference(t)
	for heading, settings := range map[string]table{"peer": new(Peer).settings(), "rendezvous": new(Node).settings()} {
		var want strings.Builder
		want.WriteString("| Key | Flag | Variable | Default | Meaning |\n|---|---|---|---|---|\n")
		for _, s := range settings {
			fallback := "none"
			if s.fallback != "" {
				fallback = "`" + s.fallback + "`"
			}
			only := map[command]string{serve: "serve ", serve | doctor: "serve ", demo: "demo "}[s.commands]
			fmt.Fprintf(&want, "| `%s` | `%s--%s` | `%s` | %s | %s |\n", s.key, only, s.flag, variable(s.key), fallback, s.help)
		}
		if !strings.Contains(page, "## "+heading+"\n\n"+want.String()+"\n") {
			t.Errorf("in docs/configuration.md, the section %q should open with:\n%s", heading, &want)
		}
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
