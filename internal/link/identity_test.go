package link

import (
	"crypto/ed25519"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

func TestLoadKeyMakesOneKeyForAll(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a", "b", "key.pem")
	var keys [8]ed25519.PrivateKey
	var loaders sync.WaitGroup
	for i := range keys {
		loaders.Go(func() { keys[i] = must(LoadKey(file)) })
	}
	loaders.Wait()
	for _, key := range keys {
		if !key.Equal(must(LoadKey(file))) {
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
	if _, err := LoadKey(file); !errors.Is(err, ErrBadKey) || !strings.Contains(err.Error(), "notes") || string(must(os.ReadFile(file))) != "milk" {
		t.Fatal(err)
	}
}

func FuzzParseKey(f *testing.F) {
	file := filepath.Join(f.TempDir(), "key.pem")
	must(LoadKey(file))
	f.Add(must(os.ReadFile(file)))
	f.Fuzz(func(t *testing.T, text []byte) {
		if key, err := parseKey(text); (err == nil) != (len(key) == ed25519.PrivateKeySize) {
			t.Fatalf("%d bytes, %v", len(key), err)
		}
	})
}

func TestIdentityIsAPeerID(t *testing.T) {
	id := IdentityOf(keyOf(1))
	if got, err := ParseIdentity(id.String()); got != id || err != nil || !strings.HasPrefix(id.String(), "12D3KooW") {
		t.Fatalf("%v came back as %v, %v", id, got, err)
	}
}

func FuzzParseIdentity(f *testing.F) {
	f.Add(IdentityOf(keyOf(1)).String())
	f.Add(IdentityOf(keyOf(1)).String()[:51])
	f.Add("")
	f.Fuzz(func(t *testing.T, s string) {
		id, err := ParseIdentity(s)
		if err != nil && !errors.Is(err, ErrBadIdentity) || must(ParseIdentity(id.String())) != id {
			t.Fatalf("got %v, %v", id, err)
		}
	})
}
