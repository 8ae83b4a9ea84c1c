package load_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2/caddyconfig"
	_ "github.com/caddyserver/caddy/v2/modules/standard"

	_ "github.com/caddynormalizeurl/caddy-normalize-url/caddymodule"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
)

// expectAsInCaddy wants a config that Caddy adapts to need no stand-in, and to give the same JSON.
func expectAsInCaddy(t *testing.T, dir, caddyfile string) {
	t.Helper()
	file := testbed.WriteFile(t, dir, "Caddyfile", caddyfile)
	source, err := load.File(file)
	want, _, wantErr := caddyconfig.GetAdapter("caddyfile").Adapt([]byte(caddyfile), map[string]any{"filename": file})
	switch {
	case err != nil || wantErr != nil:
		t.Fatalf("%s\ngot the error %v, and Caddy %v", caddyfile, err, wantErr)
	case string(source.JSON) != string(want) || source.StandIns != nil:
		t.Fatalf("%s\ngot  %s, with %v\nwant %s", caddyfile, source.JSON, source.StandIns, want)
	}
}

func TestCaddyfilesAdaptAsInCaddy(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("NU_LINES", "header A 1\nheader B 2")
	t.Setenv("NU_HOSTS", "a.test, b.test")
	t.Setenv("NU_EMPTY", "")
	testbed.WriteFile(t, dir, "parts/a", "\uFEFFheader A {args[0]}\r\nimport ../nested x\r\n")
	testbed.WriteFile(t, dir, "parts/b", "")
	testbed.WriteFile(t, dir, "parts/.hidden", "abort")
	testbed.WriteFile(t, dir, "nested", "header N {args.0}{args[1]}")
	testbed.WriteFile(t, dir, "snippets", "(s) {\nheader S {args[0]}\n{block}\n}\n{args[0]} {\nrespond 1\n}")
	testbed.WriteFile(t, dir, "options", "http_port 81")
	for _, caddyfile := range []string{
		"a.test",
		"a.test, b.test\nrespond 200",
		"a.test,\nb.test ,\n:81\n{\nrespond 200\n}",
		"{ | import options } | php { root /srv } | web | { respond 200 }",
		"{$NU_HOSTS} { {$NU_LINES} | {$NU_EMPTY} | header C \"{$NU_NONE:a b}{$NU_NONE:}\" }",
		":80 { import parts/* 1 | import parts/b }",
		"import snippets a.test | b.test { import s 1 { header B 2 | import s 3 } }",
		"(s) { header A \"{args[:]}\" | @m path {args[1:]} | vars {args[:2]} | respond @m \\{args[0]\\} } | :80 { import s a /b /c }",
		"(s) { header { {blocks.h} } | {blocks.r} | {blocks.none} } | :80 { import s { h { A 1 | B 2 } | r respond 204 } }",
		"(inner) { handle { {block} } } | (outer) { import inner { header A {args[0]} | {block} } } | :80 { import outer 1 { respond 204 } }",
		"(s) { header A 1 } | &(n) { import s | import s | respond 200 } | :80 { invoke n }",
		"(addresses) { a.test b.test } | import addresses | { respond 200 }",
		":80 { respond <<END\n  {\n  # a\n  END 200 | header A \"a\nb\" | header B \\\n c | header C \"{\" | header D \"\" }",
		":80 { @a `path('/a')` | @b expression {path} == \"/b\" | @c not not path /c | @d { not { `true` } } | abort @a | abort @b | abort @c | abort @d }",
		":80 { handle {\n} | @m {\n} | header @m A 1 | reverse_proxy app:80 { @bad status 500 | handle_response @bad { copy_response } } }",
	} {
		expectAsInCaddy(t, dir, testbed.Lines(caddyfile))
	}
}

// TestGeneratedSitesAdaptAsInCaddy moves random lines of each site into snippets, files and arguments.
func TestGeneratedSitesAdaptAsInCaddy(t *testing.T) {
	dir := t.TempDir()
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		site := strings.NewReplacer(testbed.Placeholder, "normalize_url", "PORT", "8080").Replace(testbed.NewGenerator(seed).Site())
		var snippets, rest strings.Builder
		for i, line := range strings.Split(site, "\n") {
			name, args, _ := strings.Cut(line, " ")
			if line == "" || strings.ContainsAny(line, "{}'\"`") {
				fmt.Fprintln(&rest, line)
				continue
			}
			switch random.IntN(4) {
			case 0:
				fmt.Fprintf(&snippets, "(s%d) {\n%s {args[:]}\n}\n", i, name)
				fmt.Fprintf(&rest, "import s%d %s\n", i, args)
			case 1:
				fmt.Fprintln(&rest, "import", testbed.WriteFile(t, dir, fmt.Sprint("line", i), line))
			default:
				fmt.Fprintln(&rest, line)
			}
		}
		expectAsInCaddy(t, dir, snippets.String()+rest.String())
	}
}
