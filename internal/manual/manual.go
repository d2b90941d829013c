// Package manual keeps the generated parts of the manual in line with the code. Only tests import it.
//
// Such a part lies between the lines <!-- NAME --> and <!-- end -->. After a change of the code, this rewrites them all:
//
//	UPDATE_MANUAL=1 go test -run Manual ./...
package manual

import (
	"os"
	"strings"
	"testing"
)

// Holds fails the test unless a part of a page has this text.
func Holds(t testing.TB, page, part, text string) {
	t.Helper()
	content, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	open, end := "<!-- "+part+" -->\n", "<!-- end -->\n"
	before, rest, opened := strings.Cut(strings.ReplaceAll(string(content), "\r\n", "\n"), open)
	inside, after, ended := strings.Cut(rest, end)
	switch {
	case !opened || !ended:
		t.Errorf("%s has no part %q", page, part)
	case inside == text:
	case os.Getenv("UPDATE_MANUAL") == "":
		t.Errorf("in %s, %q is not as the code has it; run UPDATE_MANUAL=1 go test -run Manual ./...", page, part)
	default:
		if err := os.WriteFile(page, []byte(before+open+text+end+after), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// Table lays out rows in Markdown. The first has the headings.
func Table(rows [][]string) string {
	var table strings.Builder
	for i, row := range rows {
		for _, cell := range row {
			table.WriteString("| " + strings.ReplaceAll(strings.Join(strings.Fields(cell), " "), "|", `\|`) + " ")
		}
		table.WriteString("|\n")
		if i == 0 {
			table.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	// Markdown would take a line that follows at once for another row.
	return "\n" + table.String() + "\n"
}
