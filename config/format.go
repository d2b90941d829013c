package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
)

// format shows visit each item of a file, a section before its contents, and
// stops at the first error. Since visit refuses unknown and repeated keys, that
// also bounds nesting and aliases.
//
// These are the parsers that viper uses, called directly: viper itself would
// merge keys that differ in case, and forget their lines.
type format func(text []byte, visit func(item) error) error

var formats = map[string]format{".yaml": walkYAML, ".yml": walkYAML, ".toml": walkTOML, ".json": walkJSON}

// item is a key of a file, with what it holds.
type item struct {
	key   string // as written, after its section and a dot
	line  int    // 0 if the parser does not say
	shape shape
	text  string // of a scalar, or of a list's entries with a comma after each
	// comment follows a value in YAML, and begins with its #.
	comment string
}

type shape uint8

const (
	scalar shape = iota
	blank
	section
	list
)

func (it item) String() string {
	if it.line == 0 {
		return fmt.Sprintf("%.80q", it.key)
	}
	return fmt.Sprintf("%.80q on line %d", it.key, it.line)
}

func joined(entries []any) string {
	var text strings.Builder
	for _, entry := range entries {
		if entry != nil {
			fmt.Fprint(&text, entry, ",")
		}
	}
	return text.String()
}

func walkYAML(text []byte, visit func(item) error) error {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%w; indent with spaces, and quote a value that has brackets or other punctuation", err)
		}
		for _, root := range document.Content {
			if root.Kind != yaml.MappingNode && root.Tag != "!!null" {
				return fmt.Errorf(`line %d: write settings as "key: value", with a space after the colon`, root.Line)
			}
			if err := walkMapping(root, "", visit); err != nil {
				return err
			}
		}
	}
}

func walkMapping(mapping *yaml.Node, prefix string, visit func(item) error) error {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, v := mapping.Content[i], mapping.Content[i+1]
		if v.Alias != nil {
			v = v.Alias
		}
		it := item{key: prefix + key.Value, line: key.Line, text: v.Value, comment: v.LineComment}
		switch {
		case isTagged(v) || v.Kind == yaml.SequenceNode && slices.ContainsFunc(v.Content, isTagged):
			return fmt.Errorf("line %d: YAML takes a word that begins with ! for a tag, and nothing here fills one in; give the value itself, in quotes", key.Line)
		case v.Kind == yaml.MappingNode:
			it.shape = section
		case v.Kind == yaml.SequenceNode:
			var entries []any
			if err := v.Decode(&entries); err != nil {
				return fmt.Errorf("line %d: %q", key.Line, err.Error())
			}
			// As it was written: a game named 1.10 is not 1.1, nor is a key of digits a number.
			for j, entry := range v.Content {
				if entry.Kind == yaml.ScalarNode && entry.Tag != "!!null" {
					entries[j] = entry.Value
				}
			}
			it.shape = list
			it.text = joined(entries)
		case v.Tag == "!!null":
			it.shape = blank
		}
		if err := visit(it); err != nil {
			return err
		}
		if it.shape != section {
			continue
		}
		if err := walkMapping(v, it.key+".", visit); err != nil {
			return err
		}
	}
	return nil
}

func isTagged(v *yaml.Node) bool {
	return strings.HasPrefix(v.Tag, "!") && !strings.HasPrefix(v.Tag, "!!")
}

// tomlThousands matches a value such as 6.000, which is quoted so that the setting sees how it was written.
var tomlThousands = regexp.MustCompile(`(?m)^([^#"'\n]*=[ \t]*)([1-9]\d{0,2}\.\d{3})\b`)

func walkTOML(text []byte, visit func(item) error) error {
	var root map[string]any
	err := toml.Unmarshal(tomlThousands.ReplaceAll(text, []byte(`$1"$2"`)), &root)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return fmt.Errorf(`line %d: %q; write key = value, and quote all but plain numbers, as in "80ms" or 'C:\keys'`,
			line, err.Error())
	} else if err != nil {
		return fmt.Errorf("%q; give each key and section once", err.Error())
	}
	return walkTable(root, "", visit)
}

func walkTable(t map[string]any, prefix string, visit func(item) error) error {
	for _, key := range slices.Sorted(maps.Keys(t)) {
		it := item{key: prefix + key}
		var contents map[string]any
		switch v := t[key].(type) {
		case map[string]any:
			it.shape = section
			contents = v
		case []any:
			it.shape = list
			it.text = joined(v)
		default:
			it.text = fmt.Sprint(v)
		}
		if err := visit(it); err != nil {
			return err
		}
		if err := walkTable(contents, it.key+".", visit); err != nil {
			return err
		}
	}
	return nil
}

func walkJSON(text []byte, visit func(item) error) error {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		return fmt.Errorf("line %d: %w; JSON needs double quotes, and allows no comments or trailing commas",
			lineAt(text, max(syntax.Offset-1, 0)), syntax)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return errors.New(`write settings as one object: {"key": "value"}`)
	}
	return walkObject(decoder, text, "", visit)
}

// walkObject reads from just after an opening brace to its closing one.
func walkObject(decoder *json.Decoder, text []byte, prefix string, visit func(item) error) error {
	for {
		key, err := decoder.Token()
		if err != nil || key == json.Delim('}') {
			return err
		}
		it := item{key: prefix + fmt.Sprint(key), line: lineAt(text, decoder.InputOffset())}
		v, err := decoder.Token()
		if err != nil {
			return err
		}
		switch v {
		case json.Delim('{'):
			it.shape = section
		case json.Delim('['):
			var entries []any
			for decoder.More() {
				var entry any
				_ = decoder.Decode(&entry) // walkJSON has checked the syntax
				entries = append(entries, entry)
			}
			_, _ = decoder.Token() // the closing bracket
			it.shape = list
			it.text = joined(entries)
		case nil:
			it.shape = blank
		default:
			it.text = fmt.Sprint(v)
		}
		err = visit(it)
		if err == nil && it.shape == section {
			err = walkObject(decoder, text, it.key+".", visit)
		}
		if err != nil {
			return err
		}
	}
}
