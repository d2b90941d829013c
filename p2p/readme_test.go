package p2p_test

import (
	"os"
	"strings"
	"testing"
)

func TestReadmeShowsTheExample(t *testing.T) {
	between := func(file, open, end string) string {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		_, after, _ := strings.Cut(string(text), open)
		inside, _, _ := strings.Cut(after, end)
		return strings.Join(strings.Fields(inside), " ")
	}
	readme, example := between("../README.md", "```go", "```"), between("example_test.go", "func Example() {", "\n}")
	if readme != example || readme == "" {
		t.Errorf("the README has\n%s\nand the example\n%s", readme, example)
	}
}
