package integration

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/tandem/tandem/"

// layer is a package, or with "/..." a tree of packages that may import each
// other.
type layer struct {
	name    string
	pure    bool   // see purity_test.go; it may import only pure layers
	imports string // the layers below that it may import, or everything
}

const everything = "*"

// house lists the layers from the top down. It binds the code that ships, not
// tests. Where two rows match a package, the longer name wins.
var house = []layer{
	{"integration/...", false, everything},
	{"bench/...", false, everything},
	{"cmd/peer/...", false, everything},
	{"cmd/rendezvous/...", false, everything},
	{"cmd/libtandem/...", false, everything},
	{"cmd/internal/connection", false, "config p2p internal/emulate"},
	{"cmd/internal/opponent", false, "p2p p2p/p2ptest"},
	{"cmd/wasm", false, "internal/rpc p2p"},
	{"cmd/link/...", false, everything},
	{"cmd/internal/site", false, "cmd/internal/page internal/wire"},
	{"cmd/internal/page", false, ""},
	{"cmd/internal/player", false, "cmd/internal/view cmd/internal/arena p2p sync/replica"},
	{"cmd/internal/view", false, "cmd/internal/arena p2p"},
	{"cmd/internal/arena", false, "p2p lockstep"},
	{"cmd/internal/...", false, "config"},
	{"config", false, "internal/files internal/directory internal/signalling internal/emulate"},
	{"internal/rpc", false, "p2p handoff sync/replica internal/fields"},
	{"examples/...", false, "p2p p2p/p2ptest handoff authority lockstep lockstep/fixed sync/replica"},
	{"p2p/p2ptest", false, everything},
	{"p2p", false, "internal/wake p2p/internal/native p2p/internal/browser p2p/internal/record p2p/internal/wall p2p/internal/driver p2p/internal/match/... internal/files internal/signalling internal/socket internal/keyfile internal/path internal/relay " +
		"internal/code internal/emulate internal/replay internal/report internal/fields handoff internal/roster lockstep internal/rollback sync/replica internal/clock internal/wire"},
	{"p2p/internal/native", false, "p2p/internal/realtime internal/gateway p2p/internal/driver p2p/internal/match/... internal/rendezvous internal/signalling " +
		"internal/lan internal/socket internal/portmap internal/wake internal/wire lockstep"},
	{"p2p/internal/browser", false, "p2p/internal/realtime p2p/internal/driver p2p/internal/match/... internal/signalling internal/socket internal/path internal/rtc internal/wire lockstep"},
	{"p2p/internal/realtime", false, "internal/clock p2p/internal/wall p2p/internal/driver internal/stream internal/socket internal/wake internal/path internal/emulate internal/wire"},
	{"p2p/internal/record", false, everything},
	{"p2p/internal/wall", false, ""},
	{"p2p/internal/sim", true, everything},
	{"p2p/internal/driver", true, "internal/clock p2p/internal/match/... internal/nodeclient internal/signalling internal/path internal/relay " +
		"internal/code internal/emulate internal/roster internal/wire"},
	{"p2p/internal/match/...", true, "internal/signalling internal/path internal/relay internal/code " +
		"handoff internal/roster internal/rollback sync/replica internal/conduit internal/clock internal/wire"},
	{"lockstep/gametest", false, "internal/replay internal/files lockstep internal/fields"},
	{"internal/replay", false, "internal/wake internal/files internal/roster lockstep"},
	{"internal/report", false, "internal/files lockstep internal/rollback internal/fields"},
	{"internal/files", false, ""},
	{"internal/referee", true, "lockstep"},
	{"internal/doctor", false, "internal/stun internal/signalling internal/stream internal/socket internal/relay internal/wire"},
	{"internal/portmap", false, ""},
	{"internal/lan", false, "internal/signalling internal/code internal/wake"},
	{"internal/nodetest", false, "internal/nodeclient internal/signalling internal/stream internal/code"},
	{"internal/rendezvous", false, "internal/directory internal/signalling internal/gateway internal/stream internal/socket internal/wire"},
	{"internal/gateway", false, "internal/sctp internal/rtc internal/stun internal/wire"},
	{"internal/directory", true, "internal/signalling internal/relay internal/code internal/wire"},
	{"internal/nodeclient", true, "internal/clock internal/signalling internal/relay internal/code internal/wire"},
	{"internal/stream", false, "internal/wake internal/wire"},
	{"internal/socket", false, "internal/emulate internal/wake internal/wire"},
	{"internal/keyfile", false, "internal/wire"},
	{"internal/wake", true, ""},
	{"internal/guard", false, ""},
	{"internal/signalling", true, "internal/relay internal/code internal/wire"},
	{"internal/path", true, "internal/congestion internal/relay internal/rtc internal/stun internal/clock internal/wire"},
	{"internal/sctp", true, "internal/rtc internal/wire"},
	{"internal/rtc", true, "internal/wire"},
	{"internal/congestion", true, "internal/clock"},
	{"internal/relay", true, "internal/stun internal/wire"},
	{"internal/simnet", true, "internal/emulate internal/wire"},
	{"internal/emulate", true, ""},
	{"internal/pads", false, ""},
	{"internal/vector", false, ""},
	{"internal/need", false, ""},
	{"internal/manual", false, ""},
	{"handoff", true, "authority sync/replica internal/tokenwire internal/wire"},
	{"internal/roster", true, "internal/code sync/replica internal/rollback internal/wire"},
	{"lockstep/fixed", true, ""},
	{"lockstep", true, "internal/rollback internal/fields"},
	{"internal/fields", true, ""},
	{"internal/rollback", true, "internal/clock internal/fault internal/delta internal/wire"},
	{"sync/replica", true, "sync/replica/internal/codec internal/broadcast internal/conduit internal/clock authority internal/tokenwire internal/fault internal/delta internal/wire"},
	{"sync/replica/internal/codec", true, "internal/wire"},
	{"internal/broadcast", true, ""},
	{"internal/conduit", true, "internal/clock internal/wire"},
	{"internal/clock", true, "internal/wire"},
	{"internal/tokenwire", true, "authority internal/wire"},
	{"authority", true, "internal/fault"},
	{"internal/delta", true, "internal/wire"},
	{"internal/code", true, ""},
	{"internal/stun", true, ""},
	{"internal/wire", true, ""},
	{"internal/fault", true, ""},
}

// floorOf returns a package's index in the house, or -1.
func floorOf(pkg string) int {
	floor := -1
	for i, l := range house {
		root, tree := strings.CutSuffix(l.name, "/...")
		if pkg == root || tree && strings.HasPrefix(pkg, root+"/") {
			if floor < 0 || len(l.name) > len(house[floor].name) {
				floor = i
			}
		}
	}
	return floor
}

// objection says why one of our packages may not import another, or is empty.
func objection(pkg, imported string) string {
	from, to := floorOf(pkg), floorOf(imported)
	switch {
	case from < 0 || to < 0: // TestEveryPackageHasItsPlace reports it
	case imported == "config" && !strings.HasPrefix(pkg, "cmd/"):
		return "only commands may import config"
	case to < from:
		return "imports must point down the house"
	case house[from].pure && !house[to].pure:
		return "a pure package may import only pure ones"
	case imported == "internal/guard": // whoever starts a goroutine needs it
	case to != from && house[from].imports != everything &&
		!slices.Contains(strings.Fields(house[from].imports), house[to].name):
		return "if that is intended, add it to the importer's row of house, in integration/layers_test.go"
	}
	return ""
}

type source struct {
	name, pkg string // from the module's root
	syntax    *ast.File
}

// sources parses every Go file that is no test, whichever system it is for.
func sources(t *testing.T) (files []source) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(".."), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		base := entry.Name()
		ignored := base[0] == '.' || base[0] == '_' || base == "testdata" || base == "node_modules"
		if ignored && entry.IsDir() {
			return fs.SkipDir
		}
		if ignored || path.Ext(base) != ".go" || strings.HasSuffix(base, "_test.go") {
			return nil
		}
		syntax, err := parser.ParseFile(token.NewFileSet(), filepath.Join("..", name), nil, parser.SkipObjectResolution|parser.ParseComments)
		files = append(files, source{name, path.Dir(name), syntax})
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("read %d files: %v", len(files), err)
	}
	return files
}

func importPath(spec *ast.ImportSpec) string {
	p, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
	return p
}

func TestEveryPackageHasItsPlace(t *testing.T) {
	for _, f := range sources(t) {
		if f.pkg == "sync" {
			t.Errorf("%s would clash with the standard library's sync; move it to a folder below", f.name)
		} else if floorOf(f.pkg) < 0 {
			t.Errorf("%s: add a row for %s to house, in integration/layers_test.go, above all that it imports", f.name, f.pkg)
		}
	}
}

func TestImportsPointDown(t *testing.T) {
	for _, f := range sources(t) {
		for _, spec := range f.syntax.Imports {
			if imported, ours := strings.CutPrefix(importPath(spec), module); ours {
				if why := objection(f.pkg, imported); why != "" {
					t.Errorf("%s imports %s: %s", f.name, imported, why)
				}
			}
		}
	}
}

// portable lists the packages that must also run in a browser, or inside a game's process. They get
// their files and streams from their callers, and so import none of platformPackages.
var (
	portable         = []string{"internal/rpc", "p2p", "p2p/internal/record", "internal/replay", "internal/report"}
	platformPackages = []string{"os", "io/ioutil", "net", "net/http", "syscall", "log", "runtime/debug"}
)

func TestPortablePackagesLeaveThePlatformAlone(t *testing.T) {
	for _, f := range sources(t) {
		for _, spec := range f.syntax.Imports {
			p := importPath(spec)
			banned := slices.Contains(platformPackages, p) || strings.HasPrefix(p, "os/") || strings.HasPrefix(p, "github.com/spf13/")
			if banned && slices.Contains(portable, f.pkg) {
				t.Errorf("%s imports %s; it must get that from its caller, through a narrow interface", f.name, p)
			}
		}
	}
}

func TestWrongImportsAreNoticed(t *testing.T) {
	for _, c := range []struct{ pkg, imported, want string }{
		{"internal/wire", "lockstep", "point down"},
		{"bench", "config", "only commands"},
		{"p2p/internal/match/...", "internal/socket", "only pure"},
		{"internal/path", "lockstep", "add it"},
	} {
		if got := objection(c.pkg, c.imported); !strings.Contains(got, c.want) {
			t.Errorf("%s importing %s: got %q, want %q", c.pkg, c.imported, got, c.want)
		}
	}
}
