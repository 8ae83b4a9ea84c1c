package command

import "github.com/caddynormalizeurl/caddy-normalize-url/normalize"

// advice says what an operator can do about a refusal.
func advice(rule normalize.Rule) string {
	switch rule {
	case normalize.RuleAmbiguousRoute:
		return "if the request is legitimate, make the matcher cover both readings, or settle the reading with path_params, encoded_slash, backslash, double_slash or query semicolon"
	case normalize.RuleHiddenDotSegment:
		return "this is how path traversal looks; if the dots are data, move them to the query, or exempt the route with a matcher on normalize_url"
	case normalize.RuleBadEscape:
		return "have the client write a percent sign as %25"
	case normalize.RuleNUL:
		return "have the client send binary data in the query or the body"
	case normalize.RuleOpaqueTarget:
		return "give a target that starts with /, or a whole URL"
	case normalize.RuleTooManyParams:
		return "have the client send its parameters in the body"
	case normalize.RuleCharset:
		return "have the client send UTF-8 or the configured charset; for binary data, remove the charset option from this route"
	default:
		return "have the client fix the target, or relax what refuses it: a reject option, mode reject or preserve"
	}
}
