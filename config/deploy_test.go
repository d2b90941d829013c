package config

import (
	"os"
	"regexp"
	"testing"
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
	values, err := new(Node).settings().readFile(written(t, "node.yaml", uncommented))
	if err != nil {
		t.Fatal(err)
	}
	all, err := LoadNode(parsed(t, NodeFlags, "--config", written(t, "node.yaml", uncommented)))
	if err != nil || all.Limits != n.Limits || all.DrainTimeout != n.DrainTimeout {
		t.Errorf("the comments do not show the defaults: %+v, %v", all, err)
	}
	for _, s := range new(Node).settings() {
		if _, hidden := s.value.(secret); !hidden && values[s.key] == nil {
			t.Errorf("%s does not mention %s", shipped, s.key)
		}
	}
}
