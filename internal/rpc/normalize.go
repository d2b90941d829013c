package rpc

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// normalize rewrites parameters that encoding/json has refused, in case they have only the habits of an
// engine's encoder: [] for {}, as Lua cannot tell them apart, 8.0 for 8, and null for a member that
// is left out. It also finds unknown members, whose place encoding/json does not tell.
func (c call) normalize(t reflect.Type) ([]byte, error) {
	decoder := json.NewDecoder(bytes.NewReader(c.Params))
	decoder.UseNumber()
	var params any
	if err := decoder.Decode(&params); err != nil {
		return nil, err
	}
	params, err := normalizeValue(params, t, []string{c.Method})
	if err != nil {
		return nil, err
	}
	return json.Marshal(params)
}

// normalizeValue fits a value to its type as far as it can. The path leads to it, from the method's name.
func normalizeValue(value any, t reflect.Type, path []string) (_ any, err error) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	isObject := t.Kind() == reflect.Struct || t.Kind() == reflect.Map
	switch v := value.(type) {
	case json.Number:
		var n integer
		if t.Kind() == reflect.Int && n.UnmarshalJSON([]byte(v)) == nil {
			return json.Number(strconv.Itoa(int(n))), nil
		}
	case []any:
		if isObject && len(v) == 0 {
			return struct{}{}, nil
		}
		for i := 0; t.Kind() == reflect.Slice && i < len(v) && err == nil; i++ {
			v[i], err = normalizeValue(v[i], t.Elem(), path)
		}
	case map[string]any:
		if isObject {
			err = normalizeMembers(v, t, path)
		}
	}
	return value, err
}

func normalizeMembers(members map[string]any, t reflect.Type, path []string) error {
	for _, key := range slices.Sorted(maps.Keys(members)) {
		member, err := memberType(t, key, path)
		if err != nil {
			return err
		}
		if members[key] == nil {
			delete(members, key)
		} else {
			members[key], err = normalizeValue(members[key], member, append(path, key))
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func memberType(t reflect.Type, key string, path []string) (reflect.Type, error) {
	if t.Kind() == reflect.Map {
		return t.Elem(), nil
	}
	var names []string
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" {
			continue
		}
		if strings.EqualFold(name, key) {
			return field.Type, nil
		}
		names = append(names, name)
	}
	if names == nil {
		names = []string{"none"}
	}
	place := path[0]
	if len(path) > 1 {
		place = strconv.Quote(strings.Join(path[1:], "."))
	}
	return nil, refuse(invalidParams, "unknown parameter %.60q; %.80s takes %s", key, place, strings.Join(names, ", "))
}
