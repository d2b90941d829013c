package main

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"strings"
)

const rpcFolder = "internal/rpc/"

type schema struct {
	Type       any // a name, or a list of them
	Properties map[string]*schema
	Items      *schema
}

// paths lists the name, and every key below it, each with its type.
func (s *schema) paths(name string) []string {
	lines, list := []string{name}, ""
	for s != nil && s.Items != nil {
		s, list = s.Items, list+"list of "
	}
	if s != nil {
		if s.Type != nil {
			lines = append(lines, fmt.Sprintf("%s is %s%v", name, list, s.Type))
		}
		for key, inner := range s.Properties {
			lines = append(lines, inner.paths(name+"."+key)...)
		}
	}
	return lines
}

// sidecar reads the description of peer serve, which a test of that holds to the code.
func sidecar() (lines []string, err error) {
	const file = rpcFolder + "openrpc.json"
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
			lines = append(lines, p.Schema.paths(name+" param "+p.Name)...)
			if p.Required {
				required = append(required, p.Name)
			}
		}
		// One line, since a further required parameter would break every client.
		lines = append(lines, name+" requires ("+strings.Join(required, ", ")+")")
		lines = append(lines, m.Result.Schema.paths(name+" result")...)
	}
	return lines, nil
}

// sidecarWords lists the words that clients switch on, but for those that are constants of the Go API.
func sidecarWords() (lines []string, err error) {
	for kind, file := range map[string]string{"error": "errors.go", "feature": "hello.go"} {
		source, err := parser.ParseFile(token.NewFileSet(), rpcFolder+file, nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		for node := range ast.Preorder(source) {
			spec, ok := node.(*ast.ValueSpec)
			if !ok || fmt.Sprint(spec.Type) != "reason" && spec.Names[0].Name != "causes" && spec.Names[0].Name != "features" {
				continue
			}
			for inner := range ast.Preorder(spec) {
				if word, ok := inner.(*ast.BasicLit); ok {
					lines = append(lines, "sidecar "+kind+" "+word.Value)
				}
			}
		}
	}
	return lines, nil
}
