package integration

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tandem/tandem/internal/manual"
)

var (
	includedFile = regexp.MustCompile(`(?m)^<!-- from (\S+) -->$`)
	goPreamble   = regexp.MustCompile(`(?s)^.*?\nimport \(.*?\n\)\n\n`)
	fenceNames   = map[string]string{".go": "go", ".c": "c", ".cs": "csharp", ".js": "js", ".py": "python"}
)

func TestTheManualShowsItsExamplesAsTheyAre(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md")
	for _, page := range pages {
		for _, found := range includedFile.FindAllStringSubmatch(prose(t, page), -1) {
			code, err := os.ReadFile("../" + found[1])
			if err != nil {
				t.Fatal(err)
			}
			manual.Holds(t, page, "from "+found[1], fmt.Sprintf("```%s\n%s```\n", fenceNames[filepath.Ext(found[1])], goPreamble.ReplaceAll(code, nil)))
		}
	}
}

func TestEachGuideOfTheManualOpensWithCodeThatIsRun(t *testing.T) {
	_, guides, _ := strings.Cut(prose(t, "../README.md"), "**Guides**")
	guides, _, _ = strings.Cut(guides, "**Reference**")
	links := pageLink.FindAllStringSubmatch(guides, -1)
	if len(links) == 0 {
		t.Fatal("the README lists no guide")
	}
	for _, link := range links {
		text, err := os.ReadFile("../" + link[1])
		opening, _, _ := strings.Cut(string(text), "\n## ")
		if err != nil || !includedFile.MatchString(opening) && !strings.Contains(opening, "```console\n") {
			t.Errorf("%s has no example or console before its first heading: %v", link[1], err)
		}
	}
}

func TestTheManualsReferenceFollowsTheSource(t *testing.T) {
	const page = "../docs/api.md"
	declared := map[string][]ast.Spec{}
	for _, f := range sources(t) {
		for _, decl := range f.syntax.Decls {
			if group, ok := decl.(*ast.GenDecl); ok && group.Tok != token.IMPORT {
				declared[f.pkg] = append(declared[f.pkg], group.Specs...)
			}
		}
	}
	for pkg, names := range map[string][]string{"p2p": {"Rules", "Options", "Tick", "Stats", "PeerStats"}, "sync/replica": {"Options", "Settings"}} {
		for _, name := range names {
			manual.Holds(t, page, filepath.Base(pkg)+"."+name, explained(t, fieldRows(declared[pkg], name)))
		}
	}

	onTheWire := map[string]string{}
	for _, v := range values(declared["p2p/internal/match/event"]) {
		onTheWire["event."+v.Names[0].Name] = strings.Trim(types.ExprString(v.Values[0]), `"`)
	}
	events, errs := [][]string{{"Event", "On the wire", "Meaning"}}, [][]string{{"Error", "Meaning"}}
	for _, v := range values(declared["p2p"]) {
		switch name := v.Names[0].Name; {
		case v.Type != nil && types.ExprString(v.Type) == "EventType":
			events = addRow(events, v.Doc.Text(), name, onTheWire[types.ExprString(v.Values[0])])
		case strings.HasPrefix(name, "Err"):
			errs = addRow(errs, v.Doc.Text(), name)
		}
	}
	manual.Holds(t, page, "events", explained(t, events))
	manual.Holds(t, page, "errors", explained(t, errs))
}

// explained makes a table of rows, in each of which the comment must speak of every name.
func explained(t *testing.T, rows [][]string) string {
	t.Helper()
	for _, row := range rows[1:] {
		for name := range strings.SplitSeq(strings.ReplaceAll(row[0], "`", ""), ", ") {
			if !strings.Contains(row[len(row)-1], name) {
				t.Errorf("no comment explains %s", name)
			}
		}
	}
	return manual.Table(rows)
}

// values are the constants and variables that are given one.
func values(specs []ast.Spec) (found []*ast.ValueSpec) {
	for _, spec := range specs {
		if v, ok := spec.(*ast.ValueSpec); ok && len(v.Values) > 0 {
			found = append(found, v)
		}
	}
	return found
}

func fieldRows(specs []ast.Spec, structName string) [][]string {
	rows := [][]string{{"Field", "Meaning"}}
	for _, spec := range specs {
		if named, ok := spec.(*ast.TypeSpec); ok && named.Name.Name == structName {
			for _, field := range named.Type.(*ast.StructType).Fields.List {
				comment := field.Doc.Text()
				for _, name := range field.Names {
					if name.IsExported() {
						rows, comment = addRow(rows, comment, name.Name), ""
					}
				}
			}
		}
	}
	return rows
}

// addRow adds names and their comment to a table. Names that have no comment share that of the row before.
func addRow(rows [][]string, comment string, names ...string) [][]string {
	if comment != "" || len(rows) == 1 {
		rows = append(rows, append(make([]string, len(names)), comment))
	}
	last := rows[len(rows)-1]
	for i, name := range names {
		last[i] = strings.TrimPrefix(last[i]+", `"+name+"`", ", ")
	}
	return rows
}
