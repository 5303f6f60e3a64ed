// Command apilist prints the exported API of the module in the current directory,
// one feature to a line, so that two versions can be compared with diff.
//
// Parameter names and comments are left out, since no caller depends on them. JSON
// tags and the values of constants are kept, since stored data does.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"log"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
)

type listed struct {
	ImportPath, Name, Export string
	DepOnly                  bool
}

func main() {
	lines, err := list()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Join(lines, "\n"))
}

func list() ([]string, error) {
	cmd := exec.CommandContext(context.Background(), "go", "list", "-export", "-deps", "-json=ImportPath,Name,Export,DepOnly", "./...")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, err
	}
	exports := map[string]string{}
	var public []string
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var p listed
		if err := decoder.Decode(&p); err != nil {
			return nil, err
		}
		exports[p.ImportPath] = p.Export
		if !p.DepOnly && p.Name != "main" && p.Export != "" && !strings.Contains(p.ImportPath+"/", "/internal/") {
			public = append(public, p.ImportPath)
		}
	}

	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	var lines []string
	for _, path := range public {
		pkg, err := compiled.Import(path)
		if err != nil {
			return nil, err
		}
		lines = append(lines, features(pkg)...)
	}
	slices.Sort(lines)
	return lines, nil
}

// printer collects the features of one package.
type printer struct {
	pkg   *types.Package
	lines []string
}

func features(pkg *types.Package) []string {
	p := &printer{pkg: pkg}
	for _, name := range pkg.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		switch obj := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			p.add("%s const %s = %s", name, p.text(obj.Type()), obj.Val().ExactString())
		case *types.Var:
			p.add("%s var %s", name, p.text(obj.Type()))
		case *types.Func:
			p.add("%s %s", name, p.text(obj.Type()))
		case *types.TypeName:
			p.typeName(obj)
		}
	}
	return p.lines
}

func (p *printer) add(format string, args ...any) {
	path := strings.TrimPrefix(p.pkg.Path(), "github.com/billet-go/")
	p.lines = append(p.lines, path+"."+strings.TrimSpace(fmt.Sprintf(format, args...)))
}

func (p *printer) typeName(obj *types.TypeName) {
	name := obj.Name()
	named, ok := obj.Type().(*types.Named)
	if !ok {
		p.add("%s type = %s", name, p.text(types.Unalias(obj.Type())))
		return
	}
	head := name + " type" + p.typeParams(named.TypeParams())
	switch under := named.Underlying().(type) {
	case *types.Interface:
		// One line, because a new method breaks those who implement it.
		var methods []string
		for m := range under.Methods() {
			methods = append(methods, m.Name()+strings.TrimPrefix(p.text(m.Type()), "func"))
		}
		p.add("%s interface{%s}", head, strings.Join(methods, "; "))
		return
	case *types.Struct:
		p.add("%s struct", head)
		p.fields(name, under)
	default:
		p.add("%s %s", head, p.text(under))
	}
	onValue := types.NewMethodSet(named)
	for m := range types.NewMethodSet(types.NewPointer(named)).Methods() {
		receiver := "pointer"
		if onValue.Lookup(m.Obj().Pkg(), m.Obj().Name()) != nil {
			receiver = "value"
		}
		// A promoted method is implied by its embedded field.
		if m.Obj().Exported() && len(m.Index()) == 1 {
			p.add("%s.%s %s method %s", name, m.Obj().Name(), receiver, p.text(m.Type()))
		}
	}
}

func (p *printer) fields(name string, s *types.Struct) {
	for i := range s.NumFields() {
		f, kind, tag := s.Field(i), "field", ""
		if f.Embedded() {
			kind = "embedded"
		}
		if value, ok := reflect.StructTag(s.Tag(i)).Lookup("json"); ok {
			tag = "json:" + value
		}
		if f.Exported() {
			p.add("%s.%s %s %s %s", name, f.Name(), kind, p.text(f.Type()), tag)
		}
	}
}

func (p *printer) typeParams(list *types.TypeParamList) string {
	var params []string
	for param := range list.TypeParams() {
		params = append(params, p.text(param)+" "+p.text(param.Constraint()))
	}
	if params == nil {
		return ""
	}
	return "[" + strings.Join(params, ", ") + "]"
}

func (p *printer) text(t types.Type) string {
	sig, ok := t.(*types.Signature)
	if !ok {
		return types.TypeString(t, func(other *types.Package) string {
			if other == p.pkg {
				return ""
			}
			return other.Name()
		})
	}
	tuple := func(vars *types.Tuple) (texts []string) {
		for v := range vars.Variables() {
			texts = append(texts, p.text(v.Type()))
		}
		return texts
	}
	params := tuple(sig.Params())
	if last := len(params) - 1; sig.Variadic() {
		params[last] = "..." + p.text(sig.Params().At(last).Type().(*types.Slice).Elem())
	}
	text := "func" + p.typeParams(sig.TypeParams()) + "(" + strings.Join(params, ", ") + ")"
	if results := tuple(sig.Results()); results != nil {
		text += " (" + strings.Join(results, ", ") + ")"
	}
	return text
}
