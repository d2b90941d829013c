package budget

import (
	"testing"
	"time"
)

// The fixture is never made anew.
func TestUsageOfVersion1IsStillRead(t *testing.T) {
	var u usage
	if err := u.read("testdata/v1.usage"); err != nil || u.bytes != 123456789012 || !u.month.Equal(time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)) {
		t.Errorf("got %+v, %v", u, err)
	}
}

func FuzzUsage(f *testing.F) {
	f.Add([]byte(`{"version":1,"month":"2027-01","bytes":123}`))
	f.Add([]byte(`{"version":1,"month":"2027-01"}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var u usage
		if err := u.parse("usage", text); err != nil && u != (usage{}) || !u.month.Equal(monthOf(u.month)) {
			t.Errorf("got %+v, %v", u, err)
		}
	})
}
