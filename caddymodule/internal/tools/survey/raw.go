package survey

import "github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"

// IsStatic reports whether the step is respond, redir, error or abort, which answer from the config alone.
func IsStatic(s *route.Step) bool {
	responds := s.Kind == route.Answers && s.IsRespond
	return responds || s.Kind == route.Denies || s.Kind == route.Redirects
}
