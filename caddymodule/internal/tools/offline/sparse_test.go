package offline_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
)

func TestServingSparselyEqualsServingOnLongSites(t *testing.T) {
	dir, denied := t.TempDir(), 0
	// Caddy sorts these in among the generated directives, whose words some share.
	filler := testbed.Lines(testbed.Numbered(8, "respond /a/w#/* 403 | vars /w# n # | rewrite /w#/* /a/b | handle /api/w#* { abort }") +
		"respond /x/a 403 | respond /b/x* 403 | @index path */index.php | respond @index 403\n")
	for seed := range *testbed.SiteCount {
		g := testbed.NewGenerator(seed)
		directive := testbed.Directive([]string{"", "", "mode report", "trailing_slash add", "letter_case lower", "path_params strip"}[g.IntN(6)])
		caddyfile := strings.NewReplacer(":PORT {\n", ":8080 {\n"+filler, testbed.Placeholder, directive).Replace(g.Site())
		config, err := offline.Load(testbed.WriteFile(t, dir, "Caddyfile", caddyfile))
		testbed.Must(t, err)
		for i := range testbed.RequestsPerSite {
			req := inMemory(t, g.Request())
			if i%8 == 0 {
				req.Target = fmt.Sprint([]string{"/w", "/a/w", "/api/%2577", "/index.php/a/w"}[g.IntN(4)], g.IntN(9), req.Target)
			}
			site, err := config.Find(req, "")
			testbed.Must(t, err)
			sparse, full := site.ServeSparsely(req), site.ServeInFull(req)
			if !reflect.DeepEqual(sparse, full) {
				t.Fatalf("%s\n%+v\nin full: %+v\nsparsely: %+v", caddyfile, req, full, sparse)
			}
			if full.Denial != nil {
				denied++
			}
		}
	}
	if denied < int(*testbed.SiteCount) {
		t.Errorf("only %d requests were denied", denied)
	}
}
