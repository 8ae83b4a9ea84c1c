package caddymodule_test

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/tidwall/gjson"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

const everyOption = `mode redirect
	encode_reserved all
	encoded_slash decode
	backslash slash
	path_params strip
	double_slash merge
	double_encoding reject
	invalid_utf8 reject
	unicode nfc
	charset gbk
	encoded_dot keep
	trailing_slash add
	letter_case lower
	signed rewrite
	literal line_feed
	literal format_suffix
	preserve /signed/*
	guard /admin/* *.key
	query {
		plus space
		semicolon encode
		duplicates last
		drop utm_* fbclid
		drop_empty
		sort
	}`

// adaptOptions puts the first option on line 3.
func adaptOptions(options string) (handler gjson.Result, err error) {
	config, err := testbed.Adapt(":80 {\nnormalize_url {\n" + options + "\n}\n}")
	return gjson.GetBytes(config, "apps.http.servers.srv0.routes.0.handle.0"), err
}

func TestCaddyfileBecomesJSONWithTheSameNames(t *testing.T) {
	for options, want := range map[string]string{
		"":                        `{"handler": "normalize_url"}`,
		"guard off":               `{"guard": {"disabled": true}, "handler": "normalize_url"}`,
		"query {\nallow a b\n}\n": `{"handler": "normalize_url", "query": {"allow": ["a", "b"]}}`,
		everyOption: `{"backslash": "slash", "charset": "gbk", "double_encoding": "reject", "double_slash": "merge",
			"encode_reserved": "all", "encoded_dot": "keep", "encoded_slash": "decode", "guard": {"patterns": ["/admin/*", "*.key"]},
			"handler": "normalize_url", "invalid_utf8": "reject", "letter_case": "lower", "literal": ["line_feed", "format_suffix"],
			"mode": "redirect", "path_params": "strip",
			"preserve": [{"path": ["/signed/*"]}],
			"query": {"drop": ["utm_*", "fbclid"], "drop_empty": true, "duplicates": "last", "plus": "space", "semicolon": "encode", "sort": true},
			"signed": "rewrite", "trailing_slash": "add", "unicode": "nfc"}`,
	} {
		var compact bytes.Buffer
		testbed.Must(t, json.Compact(&compact, []byte(want)))
		if got, err := adaptOptions(options); got.Raw != compact.String() || err != nil {
			t.Errorf("got %s, %v\nwant %s", got.Raw, err, &compact)
		}
	}
}

func TestCaddyfileMistakes(t *testing.T) {
	for _, test := range []struct{ options, line, want string }{
		{"mode fast", "3", `mode: unknown value "fast"; valid values are rewrite, redirect, reject, report`},
		{"mode report\nunicode nfd", "4", `unicode: unknown value "nfd"; valid values are keep, nfc`},
		{"backslash", "3", "valid values are encode, slash, reject"},
		{`backslash ""`, "3", "valid values are encode, slash, reject"},
		{"backslash slash reject", "3", "valid values are encode, slash, reject"},
		{"sort", "3", `unknown option "sort"; valid options are backend, backslash, charset, double_encoding,`},
		{"mode report\nmode reject", "4", "mode is given twice"},
		{"mode report {\nsort\n}", "3", "mode takes no block"},
		{"query {\nsort\n}\nquery {\n}", "6", "query is given twice"},
		{"query {\nsort\nsort\n}", "5", "sort is given twice"},
		{"query {\nshuffle\n}", "4", "valid options are allow, drop, drop_empty, duplicates, plus, semicolon, sort"},
		{"query sort", "3", `unexpected "sort": the options of query go in a block`},
		{"query {\nsort yes\n}", "4", "sort takes no value"},
		{"query {\ndrop\n}", "4", "drop needs at least one name"},
		{"query {\ndrop a\nallow b\n}", "5", "drop and allow contradict"},
		{"charset klingon", "3", `unknown charset "klingon"`},
		{"charset utf-16", "3", "ASCII-compatible"},
		{"signed yes", "3", "valid values are keep, rewrite"},
		{"backend", "3", "backend needs at least one name"},
		{"backend php rails", "3", `backend: unknown value "rails"; valid values are go, dotnet, node, python, php, ruby, java`},
		{"literal", "3", "literal needs at least one name"},
		{"literal path_params dot_segment", "3", `literal: unknown value "dot_segment"; valid values are encoded_slash, backslash,`},
		{"query {\ndrop {header.Names}\n}", "4", `drop: "{http.request.header.Names}" has a placeholder that is not known when the config loads`},
		{"query {\nallow a{mapped}\n}", "4", `allow: "a{mapped}" has a placeholder`},
		{"preserve", "3", "preserve needs one matcher"},
		{"preserve signed", "3", "preserve needs one matcher"},
		{"preserve /a /b", "3", "preserve needs one matcher"},
		{"preserve @missing", "3", "@missing"},
		{"guard", "3", "guard needs off, or path patterns"},
		{"guard on", "3", `guard: unknown value "on"; valid values are off, or path patterns`},
		{"guard off /a", "3", "cannot be off and have patterns"},
	} {
		_, err := adaptOptions(test.options)
		if err == nil || !strings.Contains(err.Error(), test.want) || !strings.Contains(err.Error(), "Caddyfile:"+test.line) {
			t.Errorf("%q: got %v, want %q on line %s", test.options, err, test.want, test.line)
		}
	}
}

func provision(handler string) error {
	ctx, cancel := caddy.NewContext(caddy.Context{Context: context.WithValue(context.Background(), caddyhttp.ServerCtxKey, new(caddyhttp.Server))})
	defer cancel()
	_, err := ctx.LoadModuleByID("http.handlers.normalize_url", []byte(handler))
	return err
}

func TestJSONMistakes(t *testing.T) {
	for handler, want := range map[string]string{
		`{"mode": "fast"}`:                                  "valid values are rewrite,",
		`{"query": {"plus": "minus"}}`:                      "valid values are keep, space",
		`{"query": {"drop": ["a"], "allow": ["b"]}}`:        "contradict",
		`{"query": {"shuffle": true}}`:                      `unknown field "shuffle"`,
		`{"query": {"allow": ["{env.NO_SUCH_NAMES}"]}}`:     `allow: "{env.NO_SUCH_NAMES}" has a placeholder that is empty`,
		`{"charset": "klingon"}`:                            "unknown charset",
		`{"guard": {"disabled": true, "patterns": ["/a"]}}`: "cannot be off",
		`{"preserve": [{"nope": {}}]}`:                      "preserve: ",
	} {
		if err := provision(handler); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", handler, err, want)
		}
	}
}

// Whatever the Caddyfile accepts must load.
func FuzzCaddyfile(f *testing.F) {
	f.Add(everyOption)
	f.Add("guard off\nquery {\nallow a\n}\npreserve *")
	f.Fuzz(func(t *testing.T, options string) {
		// Stay inside the directive, and away from files and the environment.
		if strings.Contains(options, "import") || strings.Contains(options, "{$") || strings.Contains(options, "{env.") || strings.Contains(options, "{file.") {
			return
		}
		handler, err := adaptOptions(options)
		if err != nil || handler.Get("handler").Str != "normalize_url" {
			return
		}
		var fields map[string]json.RawMessage
		testbed.Must(t, json.Unmarshal([]byte(handler.Raw), &fields))
		delete(fields, "handler")
		config, err := json.Marshal(fields)
		testbed.Must(t, err)
		if err := provision(string(config)); err != nil {
			t.Errorf("%q became %s, which does not load: %v", options, config, err)
		}
	})
}
