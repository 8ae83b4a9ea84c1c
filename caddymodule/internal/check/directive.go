package check

import (
	"encoding/json"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/route"
)

// A directive is one normalize_url of a site.
type directive struct {
	at                       *route.Statement
	onlyReports, hasPatterns bool
	// waived are the readings and aliases that `literal` or `guard off` lets pass.
	waived reading.Names
}

// readDirective goes by the handler's JSON, since its package imports this one.
func readDirective(st step) directive {
	var options struct {
		Mode    string
		Literal []string
		Guard   struct {
			Disabled bool
			Patterns []string
		}
	}
	// None of this can fail for a handler that was loaded from JSON.
	config, _ := json.Marshal(st.Step.Handler)
	_ = json.Unmarshal(config, &options)
	d := directive{at: st.at, onlyReports: options.Mode == "report", hasPatterns: len(options.Guard.Patterns) > 0}
	for _, text := range options.Literal {
		name, _ := reading.Parse(text)
		d.waived |= name
	}
	if options.Guard.Disabled {
		d.waived = reading.Optional
	}
	return d
}
