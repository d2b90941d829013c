package integration

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var globalRandomness = regexp.MustCompile(
	`^(N|U?[Ii]nt(31|32|63|64)?[Nn]?|(Exp|Norm)?Float(32|64)|Perm|Shuffle|Seed|Read)$`)

// impure gives, by import path, the names that would keep a simulation from
// replaying: sockets, the wall clock, and randomness that no seed controls.
var impure = map[string]*regexp.Regexp{
	"net":          regexp.MustCompile(`^(Dial|Listen|Lookup|Resolve|DefaultResolver|Interface|File)`),
	"net/http":     regexp.MustCompile(`.`),
	"os":           regexp.MustCompile(`.`),
	"syscall":      regexp.MustCompile(`.`),
	"time":         regexp.MustCompile(`^(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$`),
	"context":      regexp.MustCompile(`^(WithTimeout|WithDeadline|AfterFunc)`),
	"crypto/rand":  regexp.MustCompile(`.`),
	"hash/maphash": regexp.MustCompile(`.`),
	"math/rand":    globalRandomness,
	"math/rand/v2": globalRandomness,

	"github.com/pion/stun/v2": regexp.MustCompile(`^(Dial|NewClient$|NewTransactionID$|TransactionID$)`),
}

// impurities lists what a pure package may not use, as the file writes it.
func impurities(file *ast.File) (found []string) {
	banned := map[string]*regexp.Regexp{} // by the package's name in this file
	for _, spec := range file.Imports {
		p := importPath(spec)
		name := path.Base(strings.TrimSuffix(p, "/v2"))
		if spec.Name != nil {
			name = spec.Name.Name
		}
		if banned[name] = impure[p]; name == "." && impure[p] != nil {
			found = append(found, "a dot import of "+p)
		}
	}
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.GoStmt:
			found = append(found, "a go statement")
		case *ast.SelectorExpr:
			if pkg, ok := n.X.(*ast.Ident); ok && banned[pkg.Name] != nil && banned[pkg.Name].MatchString(n.Sel.Name) {
				found = append(found, pkg.Name+"."+n.Sel.Name)
			}
		}
		return true
	})
	return found
}

func TestPurePackagesStayPure(t *testing.T) {
	for _, f := range sources(t) {
		if floor := floorOf(f.pkg); floor >= 0 && house[floor].pure {
			for _, use := range impurities(f.syntax) {
				t.Errorf("%s uses %s; a pure package takes packets, time and randomness from its caller", f.name, use)
			}
		}
	}
}

func TestImpuritiesAreNoticed(t *testing.T) {
	const text = `package p
		import (entropy "crypto/rand"; "math/rand/v2"; "net"; . "os"; "time")
		var allowed = f(time.Second, rand.New(rand.NewPCG(1, 2)).IntN(3), net.IP{})
		func _() { go f(time.Now, rand.IntN(3), rand.Uint64(), entropy.Reader, net.ListenUDP) }`
	file, err := parser.ParseFile(token.NewFileSet(), "", text, 0)
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		"a dot import of os", "a go statement", "time.Now", "rand.IntN", "rand.Uint64", "entropy.Reader", "net.ListenUDP",
	}
	if got := impurities(file); !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}
