package config

import (
	"errors"
	"os"
	"regexp"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestShippedFileLoads(t *testing.T) {
	const shipped = "../deploy/node.yaml"
	n, err := LoadNode(parsed(t, NodeFlags, "--config", shipped))
	if err != nil || n.RelayBudget == 0 || n.Admin != DefaultAdmin || n.ClusterListen != "" {
		t.Fatalf("got %+v, %v", n, err)
	}
	text, err := os.ReadFile(shipped)
	if err != nil {
		t.Fatal(err)
	}
	uncommented := regexp.MustCompile(`(?m)^( *)#(\w)`).ReplaceAllString(string(text), "$1$2")
	file, err := new(Node).settings().readFile(written(t, "node.yaml", uncommented))
	if err != nil {
		t.Fatal(err)
	}
	all, err := LoadNode(parsed(t, NodeFlags, "--config", written(t, "node.yaml", uncommented)))
	if err != nil || all.Limits != n.Limits || all.DrainTimeout != n.DrainTimeout {
		t.Errorf("the comments do not show the defaults: %+v, %v", all, err)
	}
	for _, s := range new(Node).settings() {
		if _, hidden := s.value.(secret); !hidden && file.values[s.key] == nil {
			t.Errorf("%s does not mention %s", shipped, s.key)
		}
	}
}

// Under sudo, Docker Compose finds none of the shell's variables.
func TestComposeWithoutItsVariablesOpensNoNode(t *testing.T) {
	text, err := os.ReadFile("../deploy/compose.yaml")
	var file struct {
		Services map[string]struct{ Environment map[string]string }
	}
	if err = errors.Join(err, yaml.Unmarshal(text, &file)); err != nil {
		t.Fatal(err)
	}
	for name, value := range file.Services["rendezvous"].Environment {
		t.Setenv(name, os.Expand(value, func(string) string { return "" }))
	}
	_, err = LoadNode(parsed(t, NodeFlags, "--config", "../deploy/node.yaml"))
	refused(t, err, "would serve everyone")
}
