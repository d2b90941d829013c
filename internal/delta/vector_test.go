package delta

import (
	"testing"

	"github.com/tandem/tandem/internal/vector"
	"github.com/tandem/tandem/internal/wire"
)

func TestVectors(t *testing.T) {
	for _, c := range [][2]string{{"abcd", "abcd"}, {"", "ab"}, {"abcd", "abxd"}, {"abcd", "a"}, {"0123456789abcdefgh", "0123456789abcdefgX"}} {
		var w wire.BitWriter
		Write(&w, []byte(c[0]), []byte(c[1]))
		r := wire.ReadBits(vector.Pin(t, `the input "`+c[1]+`" after "`+c[0]+`"`, w.Finish()))
		if got := Read(&r, append(make([]byte, 0, MaxInput), c[0]...)); string(got) != c[1] || r.Failed() || !r.Done() {
			t.Errorf("%q: decoded as %q", c, got)
		}
	}
}
