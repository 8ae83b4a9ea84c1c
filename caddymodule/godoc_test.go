package caddymodule_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"reflect"
	"testing"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

// go doc and Caddy's JSON docs show an option only if its field has a comment in a public package.
func TestEachOptionIsDocumentedOnTheHandler(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "handler.go", nil, parser.ParseComments)
	testbed.Must(t, err)
	comments := map[string]string{}
	for node := range ast.Preorder(file) {
		if field, ok := node.(*ast.Field); ok && field.Tag != nil {
			comments[field.Names[0].Name] = field.Doc.Text()
		}
	}
	for _, holder := range []reflect.Type{reflect.TypeFor[options.Options](), reflect.TypeFor[options.Guard]()} {
		for field := range holder.Fields() {
			if !field.Anonymous && comments[field.Name] == "" {
				t.Errorf("handler.go has no field %s with a comment", field.Name)
			}
		}
	}
}

func TestTheCommandsSeeEachOptionOfTheHandler(t *testing.T) {
	const config = `{"mode":"report","double_slash":"merge","charset":"gbk","preserve":[{"path":["/a"]}],` +
		`"signed":"rewrite","guard":{"patterns":["/b"]},"backend":["go"],"literal":["backslash"]}`
	h := new(caddymodule.Handler)
	testbed.Must(t, caddy.StrictUnmarshalJSON([]byte(config), h))
	for field, value := range reflect.ValueOf(h).Elem().Fields() {
		if field.IsExported() && value.IsZero() {
			t.Errorf("the config of this test lacks %s", field.Name)
		}
	}
	for _, holder := range []any{h, options.Of(h)} {
		if got := string(caddyconfig.JSON(holder, nil)); got != config {
			t.Errorf("%T: got %s", holder, got)
		}
	}
}
