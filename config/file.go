package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tandem/tandem/internal/files"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileBytes is hundreds of times a full configuration with comments.
const maxFileBytes = 1 << 20

// contents is what a file holds.
type contents struct {
	values   map[string]any // checked, and by the table's keys; nil for a key with no value
	sections []string
}

func (t table) readFile(path string) (contents, error) {
	walk := formats[strings.ToLower(filepath.Ext(path))]
	if walk == nil {
		return contents{}, errors.New("cannot tell its format; end its name in .yaml, .yml, .toml or .json")
	}
	raw, err := files.ReadAtMost(path, maxFileBytes)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("%w; check --config or %s", pathErr.Err, variable("config"))
	}
	if err != nil {
		return contents{}, err
	}
	return t.parse(raw, walk, filepath.Dir(path))
}

func (t table) parse(raw []byte, walk format, dir string) (contents, error) {
	text, err := plainText(raw)
	if err != nil {
		return contents{}, err
	}
	r := reading{table: t, dir: dir, seen: map[string]item{}, contents: contents{values: map[string]any{}}}
	err = walk(text, r.visit)
	return r.contents, err
}

// padding is where a page that was copied from has no-break spaces for spaces.
// Elsewhere one may belong to a file's name.
var padding = regexp.MustCompile(`(?m)^[ \xA0]+|[ \xA0]*[:=][ \xA0]*`)

// plainText returns UTF-8 with Unix line ends and no byte-order mark.
func plainText(raw []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, fmt.Errorf("%w; save it as UTF-8", err)
	}
	text = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)))
	if i := bytes.IndexAny(text, "\x00"+string(utf8.RuneError)); i >= 0 {
		return nil, fmt.Errorf("line %d: that is not UTF-8, or UTF-16 with a byte-order mark; save the file as UTF-8",
			lineAt(text, int64(i)))
	}
	return padding.ReplaceAllFunc(text, func(gap []byte) []byte {
		return bytes.ReplaceAll(gap, []byte("\u00A0"), []byte(" "))
	}), nil
}

func lineAt(text []byte, offset int64) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

// reading holds a file's items to the table, in the order that they come.
type reading struct {
	table table
	dir   string
	seen  map[string]item // by folded key
	contents
}

func (r *reading) visit(it item) error {
	err := r.take(it)
	if err != nil && it.line > 0 {
		return fmt.Errorf("line %d: %w", it.line, err)
	}
	return err
}

func (r *reading) take(it item) error {
	key := fold(it.key)
	if first, again := r.seen[key]; again {
		return fmt.Errorf("%.80q is given twice, first as %s; keep one", it.key, first)
	}
	r.seen[key] = it

	i := slices.IndexFunc(r.table, func(s setting) bool { return fold(s.key) == key })
	if i < 0 {
		return r.takeSection(it)
	}
	s := r.table[i]
	switch takesList := isList(s.value); {
	case it.shape == blank:
		r.values[s.key] = nil
		return nil
	case s.key == "password" && it.comment != "" && !strings.HasPrefix(it.comment, "# "):
		return errors.New("password: YAML takes all from # on for a comment; put the password in quotes, or a space after the #")
	case takesList && it.shape == section:
		return fmt.Errorf("%s takes a value or a list, not a section", s.key)
	case !takesList && it.shape != scalar:
		return fmt.Errorf("%s takes one value, not a list or section; put the value in quotes if it has brackets", s.key)
	}
	if err := s.set(s.key, it.text); err != nil {
		return err
	}
	text, _ := unquote(strings.TrimSpace(it.text))
	// A configuration means the same from whichever folder it is used.
	if _, isFile := s.value.(file); isFile && relative(text) {
		text = filepath.Join(r.dir, text)
	}
	r.values[s.key] = text
	return nil
}

func relative(path string) bool {
	return path != "" && !fromHome(path) && !os.IsPathSeparator(path[0]) && !filepath.IsAbs(path)
}

// takeSection refuses an item that is no setting, unless it opens a section.
func (r *reading) takeSection(it item) error {
	var keys, sections []string
	for _, s := range r.table {
		keys = append(keys, s.key)
		name, _, nested := strings.Cut(s.key, ".")
		if !nested {
			continue
		}
		if fold(name) == fold(it.key) {
			if it.shape == section || it.shape == blank {
				r.sections = append(r.sections, name)
				return nil
			}
			return fmt.Errorf("%s is a section; give it keys, such as %s", name, s.key)
		}
		sections = append(sections, name)
	}
	if it.shape == section || it.shape == blank {
		keys = append(keys, slices.Compact(sections)...)
	}
	// Only the start is compared, since the cost grows with the length.
	closest := nearest(fmt.Sprintf("%.80s", it.key), keys)
	return fmt.Errorf("unknown key %.80q; the nearest is %s", it.key, strings.Join(closest[:min(len(closest), 2)], " or "))
}
