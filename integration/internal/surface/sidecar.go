package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

type schema struct {
	Properties map[string]*schema
	Items      *schema
}

// paths lists the name, and every key below it.
func (s *schema) paths(name string) []string {
	lines := []string{name}
	for s != nil && s.Items != nil {
		s = s.Items
	}
	if s != nil {
		for key, inner := range s.Properties {
			lines = append(lines, inner.paths(name+"."+key)...)
		}
	}
	return lines
}

// sidecar reads the description of peer serve, which a test of that holds to the code.
func sidecar() (lines []string, err error) {
	const file = "cmd/peer/internal/sidecar/openrpc.json"
	type part struct {
		Name     string
		Required bool
		Schema   *schema
	}
	var api struct {
		Methods []struct {
			Name   string
			Params []part
			Result part
		}
	}
	text, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(text, &api)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	for _, m := range api.Methods {
		name := "sidecar " + m.Name
		var required []string
		for _, p := range m.Params {
			if lines = append(lines, p.Schema.paths(name+" param "+p.Name)...); p.Required {
				required = append(required, p.Name)
			}
		}
		// One line, since a further required parameter would break every client.
		lines = append(lines, name+" requires ("+strings.Join(required, ", ")+")")
		lines = append(lines, m.Result.Schema.paths(name+" result")...)
	}
	return lines, nil
}
