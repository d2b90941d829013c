package code

import (
	"bytes"
	"testing"
)

func TestAKeyKeepsItsCode(t *testing.T) {
	const want = "EB6P-X112-RG3Z"
	if got := Of(bytes.Repeat([]byte{1}, 32)).String(); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
