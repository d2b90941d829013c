package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"testing"
)

type oneImport struct{ *types.Package }

func (i oneImport) Import(string) (*types.Package, error) { return i.Package, nil }

// described takes an internal package and a public one, parted by a line of dashes.
func described(t *testing.T, source string) ([]string, error) {
	t.Helper()
	var last *types.Package
	for i, text := range strings.Split(source, "\n---\n") {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "", text, 0)
		if err == nil {
			last, err = (&types.Config{Importer: oneImport{last}}).Check(module+[]string{"internal/in", "pub"}[i], files, []*ast.File{file}, nil)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return describe([]*types.Package{last})
}

const released = `package in
type Inner struct{ X float64 }
func (Inner) Len() int { return 0 }
type Secret int
---
package pub
import "in"
type Vec = in.Inner
type base struct{ Lent int }
type Options struct{ base; Rate int }
type Game interface{ Step() }
const Limit = 8
func Move(v Vec, by ...int) {}`

func TestOnlyIncompatibleChangesLoseALine(t *testing.T) {
	before, err := described(t, released)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ old, new, lost string }{
		{"Rate int", "Rate int; More bool", ""},
		{"Inner", "Renamed", ""},
		{"v Vec", "other in.Inner", ""},
		{"X float64", "X float32", "pub.Vec.X"},
		{"Len()", "Size()", "pub.Vec.Len"},
		{"(Inner)", "(*Inner)", "pub.Vec.Len method"},
		{"Rate int", "Rate int; Tags []string", "pub.Options comparable"},
		{"Lent", "lent", "pub.Options.Lent"},
		{"Step()", "Step(); Draw()", "pub.Game"},
		{"= 8", "= 9", "pub.Limit"},
		{"...int", "[]int", "pub.Move"},
	} {
		after, err := described(t, strings.ReplaceAll(released, c.old, c.new))
		lost := strings.Join(slices.DeleteFunc(slices.Clone(before), func(line string) bool { return slices.Contains(after, line) }), "\n")
		if err != nil || !strings.Contains(lost, c.lost) || c.lost == "" && lost != "" {
			t.Errorf("from %q to %q: lost %q, want %q; %v", c.old, c.new, lost, c.lost, err)
		}
	}
}

func TestTypeWithoutAPublicNameIsRefused(t *testing.T) {
	if _, err := described(t, released+"\nfunc Leak() []in.Secret { return nil }"); err == nil || !strings.Contains(err.Error(), "internal/in.Secret") {
		t.Errorf("got %v", err)
	}
}
