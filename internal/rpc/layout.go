package rpc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"reflect"
	"strconv"

	names "github.com/tandem/tandem/internal/fields"
	"github.com/tandem/tandem/p2p"
)

const (
	maxLayoutText  = 16 << 10
	maxLayoutBytes = 64 << 20 // the largest state that can be sent
	maxLayoutDepth = 16
)

var errLayoutSize = errors.New("it describes more than 64 MiB")

var layoutNumbers = map[string]any{
	"int8": int8(0), "int16": int16(0), "int32": int32(0), "int64": int64(0),
	"uint8": uint8(0), "uint16": uint16(0), "uint32": uint32(0), "uint64": uint64(0),
	"float32": float32(0), "float64": float64(0), "byte": byte(0), "bool": false,
}

// layout describes the states of a game that saves a struct: little-endian numbers, with nothing between them.
type layout struct{ of reflect.Type }

// DescribeState implements p2p.Describer. What follows the layout's end stays unnamed.
func (l layout) DescribeState(state []byte) any {
	value := reflect.New(l.of).Interface()
	if _, err := binary.Decode(state, binary.LittleEndian, value); err != nil {
		return nil
	}
	return value
}

// parseLayout reads the fields of a struct as Go writes them. It returns nil for no text.
func parseLayout(text string) (p2p.Describer, error) {
	if text == "" {
		return nil, nil
	}
	if len(text) > maxLayoutText {
		return nil, refuse(invalidParams, `parameter "state_layout" has %d bytes; use at most %d`, len(text), maxLayoutText)
	}
	var t reflect.Type
	syntax, err := parser.ParseExpr("struct{" + text + "\n}")
	if err == nil {
		t, err = layoutType(syntax, 0)
	}
	if err != nil {
		return nil, refuse(invalidParams, `parameter "state_layout": %.200q; write it like "frame uint32; players [4]struct{x, y int32}"`, err)
	}
	return layout{t}, nil
}

func layoutType(syntax ast.Expr, depth int) (reflect.Type, error) {
	if depth > maxLayoutDepth {
		return nil, fmt.Errorf("it nests more than %d deep", maxLayoutDepth)
	}
	switch s := syntax.(type) {
	case *ast.StructType:
		return layoutStruct(s, depth)
	case *ast.ArrayType:
		return layoutArray(s, depth)
	case *ast.Ident:
		if number, ok := layoutNumbers[s.Name]; ok {
			return reflect.TypeOf(number), nil
		}
		return nil, fmt.Errorf("%s is not a number with a size, a bool, an array or a struct", s.Name)
	}
	return nil, errors.New("a field must be a number with a size, a bool, an array or a struct")
}

func layoutArray(s *ast.ArrayType, depth int) (reflect.Type, error) {
	var length int
	if literal, ok := s.Len.(*ast.BasicLit); ok {
		length, _ = strconv.Atoi(literal.Value) // which gives 0 or a large number if it fails
	}
	if length < 1 {
		return nil, errors.New("an array needs a length from 1, in decimal")
	}
	element, err := layoutType(s.Elt, depth+1)
	if err != nil {
		return nil, err
	}
	if length > maxLayoutBytes/int(element.Size()) {
		return nil, errLayoutSize
	}
	return reflect.ArrayOf(length, element), nil
}

func layoutStruct(s *ast.StructType, depth int) (reflect.Type, error) {
	var all []reflect.StructField
	var size uintptr
	for _, f := range s.Fields.List {
		if len(f.Names) == 0 {
			return nil, fmt.Errorf("field %d of a struct needs both a name and a type", len(all)+1)
		}
		t, err := layoutType(f.Type, depth+1)
		if err != nil {
			return nil, err
		}
		for _, name := range f.Names {
			size += t.Size()
			if size > maxLayoutBytes {
				return nil, errLayoutSize
			}
			// Only an exported field can be decoded into.
			tag := reflect.StructTag(fmt.Sprintf("%s:%q", names.NameTag, name.Name))
			all = append(all, reflect.StructField{Name: "F" + strconv.Itoa(len(all)), Type: t, Tag: tag})
		}
	}
	if len(all) == 0 {
		return nil, errors.New("a struct needs a field")
	}
	return reflect.StructOf(all), nil
}
