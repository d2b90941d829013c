package config

import (
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

var samples = map[string]string{
	"nested.yaml":   "# é\nlog-level: debug\nlisten: :9\nidentity:\nemulate:\ndemo:\n  rtt: 100ms\n  loss: 5%\n",
	"flat.YML":      "---\nLOG_LEVEL: DEBUG\nListen: 9\nDemo.RTT: &d 100ms\ndemo_loss: 0.05\n---\n",
	"sections.toml": "Log_Level = 'debug'\nlisten = ':9'\n[DEMO]\nrtt = '100ms'\nloss = 0.05\n",
	"object.json":   "{\n\t\"Demo\": {\"RTT\": \"100ms\", \"loss\": 5e-2},\n\"logLevel\": \"debug\", \"listen\": 9, \"identity\": null}",
}

func TestEveryFormatAndEncoding(t *testing.T) {
	utf16 := func(order unicode.Endianness, text string) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	want := Peer{Listen: ":9", LogLevel: slog.LevelDebug, Demo: Demo{Topology: "auto", Players: 2, RTT: 100 * ms, Loss: 0.05}}
	for name, text := range samples {
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		for _, content := range []string{
			text, crlf, "\uFEFF" + crlf, utf16(unicode.LittleEndian, crlf), utf16(unicode.BigEndian, text),
			strings.NewReplacer(": ", ":\u00A0", " = ", "\u00A0=\u00A0", "\n  ", "\n\u00A0\u00A0").Replace(text),
		} {
			if got, err := LoadPeer(parsed(t, DemoFlags, "--config", written(t, name, content))); !reflect.DeepEqual(got, want) || err != nil {
				t.Errorf("%s %q: got %+v, %v", name, content, got, err)
			}
		}
		if got, err := LoadPeer(parsed(t, DemoFlags, "--config", written(t, name, "\n"))); got.Demo.RTT != 80*ms || err != nil {
			t.Errorf("empty %s: got %+v, %v", name, got, err)
		}
	}
}

var mistakes = []struct{ name, content, want string }{
	{"a.yaml", "listen: :1\nrondezvus: x", `line 2: unknown key "rondezvus"; the nearest is rendezvous`},
	{"a.yaml", "players: 4", "the nearest is demo.players"},
	{"a.yaml", "loss:", "the nearest is emulate.loss or demo.loss"},
	{"a.toml", "[emulation]\nrtt = '1ms'", `"emulation"; the nearest is emulate`},
	{"a.json", `{"demo": {"player": 4}}`, `"demo.player"; the nearest is demo.players`},
	{"a.yaml", "demo:\n  rtt: 80", `line 2: demo.rtt is "80": that has no unit; write 80ms`},
	{"a.toml", "demo.loss = 5", `demo.loss is "5"`},
	{"a.yaml", "log-level: info\nLog_Level: warn", `line 2: "Log_Level" is given twice, first as "log-level" on line 1`},
	{"a.yaml", "demo.rtt: 1ms\n---\ndemo: {rtt: 2ms}", "given twice"},
	{"a.json", "{\"listen\": 1,\n\"listen\": 2}", `line 2: "listen" is given twice`},
	{"a.toml", "listen = 1\nLISTEN = 2", "given twice"},
	{"a.toml", "listen = 1\nlisten = 2", "listen"},
	{"a.yaml", "listen: [1, 2]", "listen takes one value"},
	{"a.json", `{"listen": {"port": 1}}`, "listen takes one value"},
	{"a.yaml", "demo: true", "demo is a section"},
	{"a.yaml", "demo: &self {rtt: *self}", "demo.rtt takes one value"},
	{"a.yaml", "listen=:1", `"key: value"`},
	{"a.yaml", "demo:\n\trtt: 1ms", "indent with spaces"},
	{"a.toml", "\n[demo]\nrtt = 80ms", "line 3"},
	{"a.json", "{\n\"listen\": 1,\n}", "line 3"},
	{"a.json", "[]", "one object"},
	{"a.yaml", "\nidentity: cl\xe9.key", "line 2: that is not UTF-8"},
	{"a.yaml", "\"\\e[2J\": 1", `"\x1b[2J"`},
	{"a.ini", "", ".yaml, .yml, .toml or .json"},
}

func TestMistakesNameTheFileAndTheFix(t *testing.T) {
	for _, c := range mistakes {
		_, err := LoadPeer(parsed(t, ServeFlags, "--config", written(t, c.name, c.content)))
		refused(t, err, c.name, c.want)
	}
	_, err := LoadNode(parsed(t, NodeFlags, "--config", filepath.Join(t.TempDir(), "missing.yaml")))
	refused(t, err, "missing.yaml", "check --config")
	_, err = LoadNode(parsed(t, NodeFlags, "--config", written(t, "big.yaml", strings.Repeat("\n", maxFileBytes+1))))
	refused(t, err, "larger than 1 MiB")
}

func TestPathsInAFileStartFromItsFolder(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	path, absolute := written(t, "node.yaml", ""), filepath.Join(t.TempDir(), "k")
	for key, want := range map[string]string{
		"keys/k": filepath.Join(filepath.Dir(path), "keys", "k"),
		"~/k":    filepath.Join(home, "k"),
		absolute: absolute,
	} {
		if err := os.WriteFile(path, []byte("key: "+key), 0o600); err != nil {
			t.Fatal(err)
		}
		if n, err := LoadNode(parsed(t, NodeFlags, "--config", path)); n.Key != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", key, n.Key, err, want)
		}
	}
	if n, err := LoadNode(parsed(t, NodeFlags, "--config", path, "--key", "k")); n.Key != "k" || err != nil {
		t.Errorf("from a flag: got %q, %v", n.Key, err)
	}
}

func FuzzFile(f *testing.F) {
	for _, text := range samples {
		f.Add([]byte(text))
	}
	for _, c := range mistakes {
		f.Add([]byte(c.content))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		for _, walk := range []format{walkYAML, walkTOML, walkJSON} {
			var p Peer
			if _, err := p.settings().parse(raw, walk, "."); err != nil {
				if strings.ContainsRune(err.Error(), '\x1b') {
					t.Errorf("the error would drive a terminal: %q", err)
				}
			} else if d := p.Demo; !(d.Loss >= 0 && d.Loss <= 1 && d.RTT >= 0 && d.Players <= 16 && d.Seconds >= 0) {
				t.Errorf("accepted %+v", p)
			}
		}
	})
}
