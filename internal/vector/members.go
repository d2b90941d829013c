package vector

import (
	"encoding/json"
	"reflect"
	"testing"
)

// Members pins the JSON of a type whose keys are the names of its fields. Each message of the vector
// must decode and encode to the same bytes, and between them they must set every field, at any depth.
func Members[T any](t testing.TB, description string) {
	t.Helper()
	set := map[string]bool{}
	for _, message := range Read(t, description) {
		var value T
		if err := json.Unmarshal(message, &value); err != nil {
			t.Errorf("%s: %v", message, err)
		}
		if again, _ := json.Marshal(value); string(again) != string(message) {
			t.Errorf("%s: this is not what released peers send; see docs/protocol.md\ngot  %s\nwant %s", description, again, message)
		}
		noteFields(reflect.ValueOf(value), set)
	}
	for field, isSet := range set {
		if !isSet {
			t.Errorf("%s: add a message that sets %s", description, field)
		}
	}
}

func noteFields(v reflect.Value, set map[string]bool) {
	switch v.Kind() {
	case reflect.Pointer:
		noteFields(v.Elem(), set)
	case reflect.Slice:
		for i := range v.Len() {
			noteFields(v.Index(i), set)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.Anonymous || field.IsExported() && field.Tag.Get("json") != "-" {
				name := v.Type().String() + "." + field.Name
				set[name] = set[name] || !value.IsZero()
				noteFields(value, set)
			}
		}
	}
}
