package integration

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fencedCode  = regexp.MustCompile("(?s)```.*?```")
	inlineCode  = regexp.MustCompile("`[^`\n]*`")
	pageLink    = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	pageHeading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

	archiveContents = regexp.MustCompile(`(?m)^contents=\((.*)\)`)
)

func prose(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	return fencedCode.ReplaceAllString(string(text), "")
}

// anchors are spelt as GitHub spells them.
func anchors(text string) (names []string) {
	for _, heading := range pageHeading.FindAllStringSubmatch(text, -1) {
		name := notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(name, " ", "-"))
	}
	return names
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md")
	if len(pages) == 0 {
		t.Fatal("docs has no pages")
	}
	readme := prose(t, "../README.md")
	for _, page := range pages {
		if !strings.Contains(readme, "(docs/"+filepath.Base(page)+")") {
			t.Errorf("the README does not list %s", page)
		}
	}
	packed := archiveContents.FindStringSubmatch(prose(t, "../scripts/release"))
	if packed == nil {
		t.Fatal("scripts/release has no list of contents")
	}
	for _, page := range append(pages, "../README.md", "../CONTRIBUTING.md") {
		for _, link := range pageLink.FindAllStringSubmatch(inlineCode.ReplaceAllString(prose(t, page), ""), -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			target := page
			file, anchor, _ := strings.Cut(link[1], "#")
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if top := strings.Split(filepath.ToSlash(target), "/")[1]; !slices.Contains(strings.Fields(packed[1]), top) {
				t.Errorf("%s links to %s, which a release's archive lacks", page, target)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchors(prose(t, target)), anchor) {
				t.Errorf("%s: %s has no heading for #%s", page, target, anchor)
			}
		}
	}
}

func TestTheMapsOfTheCodeNameFilesThatExist(t *testing.T) {
	fromRoot := regexp.MustCompile("`(\\w+/[\\w/]+\\.go)`")
	for _, page := range []string{"../docs/architecture.md", "../CONTRIBUTING.md"} {
		named := fromRoot.FindAllStringSubmatch(prose(t, page), -1)
		if len(named) == 0 {
			t.Errorf("%s names no file", page)
		}
		for _, name := range named {
			if _, err := os.Stat("../" + name[1]); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}

func TestEachPromiseOfSecurityNamesATest(t *testing.T) {
	var sources []byte
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, "_test.go") {
			var text []byte
			text, err = os.ReadFile(path)
			sources = append(sources, text...)
		}
		return err
	})
	_, promises, _ := strings.Cut(prose(t, "../docs/security.md"), "|---|---|---|\n")
	if promises, _, _ = strings.Cut(promises, "\n\n"); err != nil || promises == "" {
		t.Fatalf("no promises were found: %v", err)
	}
	for row := range strings.Lines(promises) {
		tests := regexp.MustCompile(`(Test|Fuzz)[A-Z]\w+`).FindAllString(row, -1)
		if len(tests) == 0 || slices.ContainsFunc(tests, func(name string) bool { return !bytes.Contains(sources, []byte("func "+name+"(")) }) {
			t.Errorf("a test is missing for %s", row)
		}
	}
}
