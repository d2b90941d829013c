package rpc

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestARecordingIsPlayedAndNeverOverwritten(t *testing.T) {
	t.Parallel()
	for _, state := range []string{`"AQID"`, `""`} {
		c, file := start(t), filepath.Join(t.TempDir(), "match")
		record, replay := fmt.Sprintf(`"players":1,"input_delay":0,"record":%q`, file), fmt.Sprintf(`{"game":"test/1","file":%q}`, file)
		c.refused(message("1", "replay", replay), "no_file", "match")
		c.state = state
		c.host(record)
		c.advanceUntil(`"Bw=="`, `"do":"step","frame":20,`)
		c.advance(`"Bw=="`) // a frame is recorded once its checksum is in, and one call may have run them all
		c.call("leave", "{}")
		c.owed = nil
		c.refused(message("1", "host", `{"game":"test/1",`+record+"}"), "file_exists", "match")
		c.refused(message("1", "replay", strings.Replace(replay, "test/1", "test/2", 1)), "mismatch", "test/1")

		if got := c.call("replay", replay); got != `{"code":"","peer":-1,"seats":[]}` {
			t.Errorf("replay gave %s", got)
		}
		if got := c.advanceUntil("", `"requests":[{`); !strings.Contains(got, `{"do":"load","frame":0,"state":`+state) || strings.Contains(got, `"setup":null`) {
			t.Errorf("it begins with %s", got)
		}
		c.advanceUntil("", `"do":"step","frame":5,"inputs":["Bw=="]`)
		c.advanceUntil("", `{"type":"dismissed","reason":"replay_ended"`)
	}
}
