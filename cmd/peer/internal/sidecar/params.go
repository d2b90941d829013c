package sidecar

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"strconv"
	"strings"
)

// decode fills the struct that params points to, and refuses what has no place
// in it. A null counts as left out.
func (c call) decode(params any) error {
	// Lua cannot tell an empty object from an empty list.
	if len(c.Params) == 0 || string(c.Params) == "[]" {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(c.Params))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(params)
	if err == nil {
		return nil
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return refuse(invalidParams, `"params" must be an object: parameters go by name`)
		}
		return refuse(invalidParams, "in parameter %q: expected %s, got %.40s", wrong.Field, describe(wrong.Type), wrong.Value)
	}
	// encoding/json has no type for this error.
	if name, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return refuse(invalidParams, "unknown parameter %.60s; %s takes %s", name, c.Method, parameterNames(params))
	}
	return refuse(invalidParams, "%v", err)
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Int32:
		return "a whole number"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.String:
		return "a string"
	default:
		return "an object"
	}
}

func parameterNames(params any) string {
	var names []string
	for field := range reflect.TypeOf(params).Elem().Fields() {
		names = append(names, field.Tag.Get("json"))
	}
	if names == nil {
		return "none"
	}
	return strings.Join(names, ", ")
}

// whole is an integer that may be written 60.0, as engines do whose only
// numbers are floats.
type whole int32

func (w *whole) UnmarshalJSON(text []byte) error {
	n, err := strconv.ParseFloat(string(text), 64)
	if err != nil || n != math.Trunc(n) || math.Abs(n) > math.MaxInt32 {
		return &json.UnmarshalTypeError{Value: string(text), Type: reflect.TypeFor[whole]()}
	}
	*w = whole(n)
	return nil
}
