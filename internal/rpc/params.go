package rpc

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tandem/tandem/p2p"
)

// decode fills the struct that params points to, and refuses what has no place
// in it. A null counts as left out.
func (c call) decode(params any) error {
	if len(c.Params) == 0 || decodeStrictly(c.Params, params) == nil {
		return nil
	}
	text, err := c.normalize(reflect.TypeOf(params))
	if err != nil {
		return err
	}
	err = decodeStrictly(text, params)
	if err == nil {
		return nil
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return refuse(invalidParams, `"params" must be an object: parameters go by name`)
		}
		return refuse(invalidParams, "in parameter %q: expected %s, got %.40s", parameterPath(wrong.Field), describe(wrong.Type), wrong.Value)
	}
	return refuse(invalidParams, "%v", err)
}

func decodeStrictly(text []byte, params any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(params)
}

// parameterPath drops the names of embedded structs, which alone have capitals.
func parameterPath(field string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(field, "."), func(name string) bool { return name != strings.ToLower(name) }), ".")
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Int32, reflect.Int:
		return "a whole number"
	case reflect.Uint64:
		return "an entity's number"
	case reflect.Float64:
		return "a number"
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

// integer is a whole number that may be written 60.0, as engines do whose only numbers are floats.
type integer int32

func (w *integer) UnmarshalJSON(text []byte) error {
	n, err := strconv.ParseFloat(string(text), 64)
	if math.Abs(n) > math.MaxInt32 {
		return &json.UnmarshalTypeError{Value: "one beyond ±2147483647", Type: reflect.TypeFor[integer]()}
	}
	if err != nil || n != math.Trunc(n) {
		return &json.UnmarshalTypeError{Value: string(text), Type: reflect.TypeFor[integer]()}
	}
	*w = integer(n)
	return nil
}

// setting converts a number to the convention of p2p, where 0 means the default and None means 0.
func setting(n *integer) int {
	if n == nil {
		return 0
	}
	return cmp.Or(int(*n), p2p.None)
}

func missing(parameter, what string) error {
	return refuse(invalidParams, "parameter %q is missing: give %s", parameter, what)
}

func atLeast(least integer, name string, n *integer) error {
	if n != nil && *n < least {
		return refuse(invalidParams, "parameter %q is %d; it must be at least %d", name, *n, least)
	}
	return nil
}

func choice[Word ~string](name string, value Word, words ...Word) error {
	if value != "" && !slices.Contains(words, value) {
		return refuse(invalidParams, "parameter %q is %.40q; use one of %q", name, value, words)
	}
	return nil
}

func duration(ms *integer) time.Duration {
	if ms == nil {
		return 0
	}
	return time.Duration(*ms) * time.Millisecond
}

// unbase64 serves in place of a []byte field, whose errors name no parameter.
func unbase64(name, text string) ([]byte, error) {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, refuse(invalidParams, "parameter %s: %v; use the standard alphabet, with padding", name, err)
	}
	return data, nil
}
