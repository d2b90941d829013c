package main

import (
	"errors"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"slices"
	"strings"
)

const module = "github.com/tandem/tandem/"

func internal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

// goAPI describes every package of the module that another could import.
func goAPI() ([]string, error) {
	listed, err := output("go", "list", "-export", "-deps", "-f", "{{.Name}}\t{{.ImportPath}}\t{{.Export}}", "./...")
	if err != nil {
		return nil, err
	}
	exports := map[string]string{}
	var public []string
	for line := range strings.Lines(listed) {
		f := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		exports[f[1]] = f[2]
		if f[0] != "main" && strings.HasPrefix(f[1], module) && !internal(f[1]) {
			public = append(public, f[1])
		}
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	var packages []*types.Package
	for _, path := range public {
		p, err := compiled.Import(path)
		if err != nil {
			return nil, err
		}
		packages = append(packages, p)
	}
	return describe(packages)
}

type describer struct {
	// aliases gives an internal type's public name, so that it may move or be renamed.
	aliases map[*types.TypeName]*types.TypeName
	lines   []string
	hidden  []string // types that are in a signature, and that no user can name
}

func describe(packages []*types.Package) ([]string, error) {
	d := describer{aliases: map[*types.TypeName]*types.TypeName{}}
	var objects []types.Object
	for _, p := range packages {
		for _, name := range p.Scope().Names() {
			if token.IsExported(name) {
				objects = append(objects, p.Scope().Lookup(name))
			}
		}
	}
	for _, o := range objects {
		if name, ok := o.(*types.TypeName); ok {
			if named, ok := types.Unalias(o.Type()).(*types.Named); ok && !nameable(named.Obj()) && d.aliases[named.Obj()] == nil {
				d.aliases[named.Obj()] = name
			}
		}
	}
	for _, o := range objects {
		d.object(o)
	}
	slices.Sort(d.hidden)
	if d.hidden != nil {
		return nil, errors.New("the API uses types that have no public name: " + strings.Join(slices.Compact(d.hidden), ", "))
	}
	return d.lines, nil
}

func nameable(t *types.TypeName) bool {
	return t.Pkg() == nil || t.Exported() && !internal(t.Pkg().Path())
}

func qualified(o types.Object) string {
	if o.Pkg() == nil {
		return o.Name()
	}
	return strings.TrimPrefix(o.Pkg().Path(), module) + "." + o.Name()
}

func (d *describer) add(words ...string) { d.lines = append(d.lines, "go "+strings.Join(words, " ")) }

func (d *describer) object(o types.Object) {
	switch name := qualified(o); o := o.(type) {
	case *types.Const:
		d.add(name, "const", d.text(o.Type()), "=", o.Val().ExactString())
	case *types.Var:
		d.add(name, "var", d.text(o.Type()))
	case *types.Func:
		d.add(name, d.text(o.Type()))
	case *types.TypeName:
		if named, ok := types.Unalias(o.Type()).(*types.Named); ok && (named.Obj() == o || d.aliases[named.Obj()] == o) {
			d.definition(name, named)
		} else {
			d.add(name, "=", d.text(o.Type()))
		}
	}
}

// definition gives a struct a line for each field, which lets it gain one. An interface has one line,
// since a further method would break its users' types.
func (d *describer) definition(name string, t *types.Named) {
	if s, ok := t.Underlying().(*types.Struct); ok {
		d.add(name, "type"+d.parameters(t.TypeParams()), "struct")
		d.fields(name, t, s, map[*types.Struct]bool{})
	} else {
		d.add(name, "type"+d.parameters(t.TypeParams()), d.text(t.Underlying()))
	}
	// Nobody compares two of a struct that is only handled by pointer, and that shows no field.
	if s, ok := t.Underlying().(*types.Struct); ok && types.Comparable(t) && slices.ContainsFunc(slices.Collect(s.Fields()), (*types.Var).Exported) {
		d.add(name, "comparable")
	}
	if types.IsInterface(t) {
		return
	}
	for receiver, set := range map[string]types.Type{"method": t, "*method": types.NewPointer(t)} {
		for m := range types.NewMethodSet(set).Methods() {
			if m.Obj().Exported() {
				d.add(name+"."+m.Obj().Name(), receiver, d.text(m.Type()))
			}
		}
	}
}

// fields includes those that an unexported embedded struct lends to its owner.
func (d *describer) fields(name string, owner *types.Named, s *types.Struct, seen map[*types.Struct]bool) {
	seen[s] = true
	for i := range s.NumFields() {
		f := s.Field(i)
		if selected, _, _ := types.LookupFieldOrMethod(owner, true, nil, f.Name()); f.Exported() && selected == f {
			kind := "field"
			if f.Embedded() {
				kind = "embedded"
			}
			d.add(name+"."+f.Name(), kind, strings.TrimSpace(d.text(f.Type())+" "+s.Tag(i)))
		}
		inner := f.Type()
		if p, ok := inner.(*types.Pointer); ok {
			inner = p.Elem()
		}
		if inner, ok := inner.Underlying().(*types.Struct); ok && f.Embedded() && !f.Exported() && !seen[inner] {
			d.fields(name, owner, inner, seen)
		}
	}
}

// text is types.TypeString, but for the names of parameters and with aliases resolved.
func (d *describer) text(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		name := t.Obj()
		if alias := d.aliases[name]; alias != nil {
			name = alias
		} else if !nameable(name) {
			d.hidden = append(d.hidden, qualified(name))
		}
		return qualified(name) + list("[", t.TypeArgs().Len(), "]", func(i int) string { return d.text(t.TypeArgs().At(i)) })
	case *types.Basic:
		return types.Typ[t.Kind()].Name() // uint8 for byte
	case *types.Pointer:
		return "*" + d.text(t.Elem())
	case *types.Slice:
		return "[]" + d.text(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), d.text(t.Elem()))
	case *types.Map:
		return "map[" + d.text(t.Key()) + "]" + d.text(t.Elem())
	case *types.Chan:
		return [...]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + d.text(t.Elem())
	case *types.Signature:
		in := list("", t.Params().Len(), "", func(i int) string { return d.text(t.Params().At(i).Type()) })
		if t.Variadic() {
			in += "..."
		}
		out := list(" (", t.Results().Len(), ")", func(i int) string { return d.text(t.Results().At(i).Type()) })
		return "func" + d.parameters(t.TypeParams()) + "(" + in + ")" + out
	case *types.Interface:
		if t.IsMethodSet() {
			return "interface{" + list("", t.NumMethods(), "", func(i int) string { return t.Method(i).Name() + " " + d.text(t.Method(i).Type()) }) + "}"
		}
	}
	return t.String()
}

func (d *describer) parameters(p *types.TypeParamList) string {
	return list("[", p.Len(), "]", func(i int) string { return p.At(i).String() + " " + d.text(p.At(i).Constraint()) })
}

// list is empty if there are no items.
func list(open string, n int, end string, item func(int) string) string {
	if n == 0 {
		return ""
	}
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return open + strings.Join(items, ", ") + end
}
