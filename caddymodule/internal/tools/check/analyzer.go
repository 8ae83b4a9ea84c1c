package check

// An Analyzer looks for one kind of finding.
type Analyzer struct {
	Name Kind
	// Doc is one sentence that says what is wrong.
	Doc string
}

// Analyzers are all of them.
var Analyzers = []Analyzer{
	{Leak, "Another spelling of a URL gets round a rule, and a back end takes it for the protected path."},
	{DeadRule, "A path that a rule is written for is served before the rule is asked."},
	{NotAGlob, "A path pattern holds a regexp, a list or a query, and Caddy takes it for plain text."},
	{ShallowGlob, "The * of a rule's pattern stops at a slash, so subdirectories are open."},
	{SuffixAllowed, "An exemption goes by suffix, which a client can add to any path."},
	{RedirectLoop, "The option trailing_slash undoes a redirect."},
	{Unseen, "Path rules may live where they cannot be seen."},
}
