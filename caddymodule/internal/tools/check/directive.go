package check

import (
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/options"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
)

// A directive is one normalize_url of a site.
type directive struct {
	at                       *source.Statement
	onlyReports, hasPatterns bool
	// waived are the readings and aliases that `literal` or `guard off` lets pass.
	waived reading.Names
}

func readDirective(st step) directive {
	o := options.Of(st.Step.Handler)
	d := directive{at: st.at, onlyReports: o.Mode == options.ModeReport, hasPatterns: len(o.Guard.Patterns) > 0, waived: o.Habits().Lacks}
	if o.Guard.Disabled {
		d.waived = reading.Optional
	}
	return d
}
