package rpc

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/tandem/tandem/internal/manual"
)

var rewrite = flag.Bool("update", false, "bring the parameters and results in openrpc.json up to date")

type object = map[string]any

type document struct {
	OpenRPC    string         `json:"openrpc"`
	Info       object         `json:"info"`
	Methods    []*methodEntry `json:"methods"`
	Components object         `json:"components"`
}

type methodEntry struct {
	Name           string       `json:"name"`
	Summary        string       `json:"summary"`
	ParamStructure string       `json:"paramStructure"`
	Params         []descriptor `json:"params"`
	Result         descriptor   `json:"result"`
}

type descriptor struct {
	Name     string `json:"name"`
	Required bool   `json:"required,omitempty"`
	Schema   any    `json:"schema"`
}

var published = sync.OnceValue(func() (d document) {
	if err := json.Unmarshal(openRPC, &d); err != nil {
		panic(err)
	}
	return d
})

func (d document) method(name string) *methodEntry {
	if i := slices.IndexFunc(d.Methods, func(m *methodEntry) bool { return m.Name == name }); i >= 0 {
		return d.Methods[i]
	}
	return nil
}

// schemaOf describes how a type is read or, in a result, written.
func schemaOf(t reflect.Type, result bool) object {
	switch t {
	case reflect.TypeFor[[]byte]():
		return object{"type": []string{"string", "null"}, "contentEncoding": "base64"}
	case reflect.TypeFor[json.RawMessage](), reflect.TypeFor[any]():
		return object{}
	}
	switch t.Kind() {
	case reflect.Pointer:
		if t.Elem().Name() == "Field" {
			return object{"type": "object", "description": "A field, for the items of a list"}
		}
		s := schemaOf(t.Elem(), result)
		if kind, ok := s["type"].(string); ok && result {
			s["type"] = []string{kind, "null"}
		}
		return s
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.String:
		return object{"type": "string"}
	case reflect.Float64:
		return object{"type": "number"}
	case reflect.Slice:
		return object{"type": "array", "items": schemaOf(t.Elem(), result)}
	case reflect.Map:
		return object{"type": "object", "additionalProperties": schemaOf(t.Elem(), result)}
	case reflect.Struct:
		properties, required := object{}, []string{}
		for _, f := range reflect.VisibleFields(t) {
			if key, options, _ := strings.Cut(f.Tag.Get("json"), ","); key != "" {
				properties[key] = schemaOf(f.Type, result)
				if result && options == "" && t.Field(f.Index[0]).Type != reflect.TypeFor[*step]() {
					required = append(required, key)
				}
			}
		}
		if s := (object{"type": "object", "properties": properties}); len(required) == 0 {
			return s
		}
		return object{"type": "object", "properties": properties, "required": required}
	}
	return object{"type": "integer"}
}

// results has the type of each method's that is not empty.
var results = map[string]any{
	"hello": helloResult{}, "rpc.discover": object{}, "cancel": cancelResult{}, "host": enterResult{}, "join": enterResult{}, "replay": enterResult{},
	"advance": advanceResult{}, "stats": statsResult{}, "lobby": lobbyResult{}, "spawn": entityParam{}, "get": getResult{}, "due": dueResult{}, "step": stepResult{},
	"rooms": RoomPage{}, "quick_match": enterResult{}, "offer": offerResult{}, "effects": effectsResult{},
	"recorded": recordedResult{}, "look_back": recordedResult{}, "wake": wakeResult{},
}

// describeCode is what the document should say of a method. Summaries, and what is required, are
// written by hand.
func describeCode(name string, written *methodEntry) *methodEntry {
	m := &methodEntry{Name: name, ParamStructure: "by-name", Params: []descriptor{}, Result: descriptor{Name: "result", Schema: object{"type": "object"}}}
	if result, ok := results[name]; ok {
		m.Result.Schema = schemaOf(reflect.TypeOf(result), true)
	}
	for _, f := range reflect.VisibleFields(methods[name].params) {
		if key := f.Tag.Get("json"); key != "" {
			required := written != nil && slices.ContainsFunc(written.Params, func(d descriptor) bool { return d.Name == key && d.Required })
			m.Params = append(m.Params, descriptor{key, required, schemaOf(f.Type, false)})
		}
	}
	if written != nil {
		m.Summary = written.Summary
	}
	return m
}

func methodNames() []string { return slices.Sorted(maps.Keys(methods)) }

func TestTheManualListsEveryMethod(t *testing.T) {
	rows := [][]string{{"Method", "What it is for"}}
	for _, m := range published().Methods {
		rows = append(rows, []string{"`" + m.Name + "`", m.Summary})
	}
	manual.Holds(t, "../../docs/sidecar.md", "methods", manual.Table(rows))
}

func TestTheDocumentDescribesTheCode(t *testing.T) {
	written := published()
	want := written
	want.Methods = nil
	// The generated list has every name, and explains none.
	pages := regexp.MustCompile(`(?s)<!-- methods -->.*?<!-- end -->`).ReplaceAllString(readFile(t, "../../docs/sidecar.md"), "")
	pages += readFile(t, "../../docs/sidecar-entities.md")
	for _, name := range methodNames() {
		m := describeCode(name, written.method(name))
		if want.Methods = append(want.Methods, m); m.Summary == "" {
			t.Errorf("%s has no summary", name)
		}
		for _, word := range append([]descriptor{{Name: name}}, m.Params...) {
			if !strings.Contains(pages, "`"+word.Name+"`") && !strings.Contains(pages, "### "+word.Name+"\n") {
				t.Errorf("the manual lacks %s, of %s", word.Name, name)
			}
		}
	}
	// A line for each parameter keeps the file short, and its changes plain.
	var text bytes.Buffer
	line := func(before string, v any, after string) {
		b, _ := json.Marshal(v)
		text.WriteString(before + string(b) + after)
	}
	line("{\n\"openrpc\": ", want.OpenRPC, ",\n")
	line(`"info": `, want.Info, ",\n")
	line(`"components": `, want.Components, ",\n\"methods\": [")
	for i, m := range want.Methods {
		line(","[:min(i, 1)]+"\n  {\"name\": ", m.Name, "")
		line(`, "summary": `, m.Summary, `, "paramStructure": "by-name", "params": [`)
		for j, p := range m.Params {
			line(","[:min(j, 1)]+"\n    ", p, "")
		}
		line("],\n    \"result\": ", m.Result, "}")
	}
	if text.WriteString("\n]}\n"); *rewrite {
		if err := os.WriteFile("openrpc.json", text.Bytes(), 0o666); err != nil {
			t.Fatal(err)
		}
	} else if !bytes.Equal(text.Bytes(), bytes.ReplaceAll(openRPC, []byte("\r"), nil)) {
		t.Error("openrpc.json is out of date; run this test with -update")
	}
}

func readFile(t *testing.T, name string) string {
	b, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(b)
}

var validators sync.Map // by method

// conform holds an answer, of any test, against the document.
func conform(t *testing.T, name string, result []byte) {
	t.Helper()
	if len(result) > longLineBytes {
		return
	}
	name = strings.TrimPrefix(name, inLookBack)
	validator, ok := validators.Load(name)
	if !ok {
		compiler := jsonschema.NewCompiler()
		if err := compiler.AddResource("result.json", published().method(name).Result.Schema); err != nil {
			t.Fatal(err)
		}
		validator, _ = validators.LoadOrStore(name, compiler.MustCompile("result.json"))
	}
	if err := validator.(*jsonschema.Schema).Validate(parse[any](t, string(result))); err != nil {
		t.Errorf("%s gave %s: %v", name, result, err)
	}
	if _, ok := results[name]; !ok && string(result) != "{}" {
		t.Errorf("%s gave %s, and the document says nothing of that", name, result)
	}
}
