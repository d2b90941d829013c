package keyfile

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/tandem/tandem/internal/wire"
)

func TestLoadKeyMakesOneKeyForAll(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a", "b", "key.pem")
	var keys [8]ed25519.PrivateKey
	var loaders sync.WaitGroup
	for i := range keys {
		loaders.Go(func() { keys[i] = must(Load(file)) })
	}
	loaders.Wait()
	for _, key := range keys {
		if !key.Equal(must(Load(file))) {
			t.Fatal("two keys were made")
		}
	}
	if mode := must(os.Stat(file)).Mode(); mode != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("mode %v", mode)
	}
	if left := must(os.ReadDir(filepath.Dir(file))); len(left) != 1 {
		t.Errorf("left behind: %v", left)
	}
}

func TestLoadKeyLeavesAnotherFileAlone(t *testing.T) {
	file := filepath.Join(t.TempDir(), "notes")
	if err := os.WriteFile(file, []byte("milk"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(file); !errors.Is(err, wire.ErrBadKey) || !strings.Contains(err.Error(), "notes") || string(must(os.ReadFile(file))) != "milk" {
		t.Fatal(err)
	}
}

func FuzzParseKey(f *testing.F) {
	file := filepath.Join(f.TempDir(), "key.pem")
	must(Load(file))
	f.Add(must(os.ReadFile(file)))
	f.Fuzz(func(t *testing.T, text []byte) {
		if key, err := parseKey(text); (err == nil) != (len(key) == ed25519.PrivateKeySize) {
			t.Fatalf("%d bytes, %v", len(key), err)
		}
	})
}

// The fixture is never made anew. Players' identities and nodes' keys are both in this form.
func TestAKeyFileOfVersion1StillOpens(t *testing.T) {
	file := filepath.Join(t.TempDir(), "key")
	if err := os.WriteFile(file, must(os.ReadFile("testdata/v1.pem")), 0o600); err != nil {
		t.Fatal(err)
	}
	if key := must(Load(file)); !key.Equal(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, 32))) || wire.IdentityOf(key).String() != "12D3KooWK99VoVxNE7XzyBwXEzW7xhK7Gpv85r9F3V3fyKSUKPH5" {
		t.Errorf("it is the key of %v", wire.IdentityOf(key))
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
