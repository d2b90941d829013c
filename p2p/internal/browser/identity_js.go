package browser

import (
	"crypto/ed25519"
	"encoding/hex"
	"sync"
	"syscall/js"
)

var identities = struct {
	sync.Mutex
	byName map[string]ed25519.PrivateKey
	events listeners
}{byName: map[string]ed25519.PrivateKey{}}

// LoadIdentity returns the key that this tab had under a name before it was reloaded, or else a new one.
//
// The key is in sessionStorage only from the moment that a page goes until the next has taken it. A browser copies that
// storage into a duplicate of a tab, and two peers cannot share a key.
func LoadIdentity(name string) ed25519.PrivateKey {
	identities.Lock()
	defer identities.Unlock()
	if key := identities.byName[name]; key != nil {
		return key
	}
	item := "tandem.identity." + name
	var seed []byte
	withStorage(func(storage js.Value) {
		seed, _ = hex.DecodeString(storage.Call("getItem", item).String())
		storage.Call("removeItem", item)
	})
	_, key, _ := ed25519.GenerateKey(nil) // it never fails
	if len(seed) == ed25519.SeedSize {
		key = ed25519.NewKeyFromSeed(seed)
	}
	identities.byName[name] = key
	identities.events.add(global, "pagehide", func(js.Value) {
		withStorage(func(storage js.Value) { storage.Call("setItem", item, hex.EncodeToString(key.Seed())) })
	})
	identities.events.add(global, "pageshow", func(js.Value) { // as the Back button revives the page
		withStorage(func(storage js.Value) { storage.Call("removeItem", item) })
	})
	return key
}

// withStorage does nothing where a page may store nothing. Even to look at sessionStorage then throws, and only an
// exception from a call can be caught.
func withStorage(use func(storage js.Value)) {
	_ = try(func() { use(global.Get("Reflect").Call("get", global, "sessionStorage")) })
}
