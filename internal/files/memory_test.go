package files

import (
	"errors"
	"io"
	"io/fs"
	"testing"
)

func TestMemoryKeepsFilesLikeADisk(t *testing.T) {
	var m Memory
	f, _ := m.Create("a")
	_, _ = f.Write([]byte("one"))
	early, _ := m.Open("a")
	_, _ = f.Write([]byte("two"))
	before, _ := io.ReadAll(early)
	after, _ := m.ReadFile("a")
	if _, err := m.Create("a"); !errors.Is(err, fs.ErrExist) || string(before) != "one" || string(after) != "onetwo" {
		t.Errorf("it holds %q and then %q, and a second Create gives %v", before, after, err)
	}
	_ = m.WriteFile("in/1.x", nil)
	if fresh, _ := m.CreateIn("in", "*.x"); fresh.Name() != "in/2.x" {
		t.Errorf("the new name is %q", fresh.Name())
	}
	if err := m.WriteFile("large", make([]byte, maxMemory-5)); !errors.Is(err, errMemoryFull) {
		t.Errorf("beyond the limit: %v", err)
	}
	_ = m.Remove("a")
	_, writeErr := f.Write([]byte("three"))
	if _, err := m.Open("a"); !errors.Is(err, fs.ErrNotExist) || writeErr == nil || m.size != 0 {
		t.Errorf("after Remove: %v and %v, with %d bytes", err, writeErr, m.size)
	}
}
