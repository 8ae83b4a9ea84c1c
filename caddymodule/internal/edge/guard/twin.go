package guard

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// A twin is the request with another URL, from the route on that named it.
type twin struct {
	kind  twinKind
	names reading.Names
	fork  fork
	// turns are where it takes another URL. The first is at the fork. For a request for /index.php/api/keys/,
	// `handle /api/*` names /api/keys/, and a rule inside it for /api/keys then makes a second twin with two.
	turns []turn
	// original, if set, takes the place of the URL from before any rewrite.
	original *url.URL
	// hasStandIns means that its URL is only for matchers, and must not be sent to a service.
	hasStandIns bool
	// isWhatFilesRead means that it is the reading which file_server makes.
	isWhatFilesRead bool

	// turnsTaken and isSteered are those of its walk so far, once it has passed a door and its fork lies there.
	turnsTaken int
	isSteered  bool

	// checks are those of its first walk, once it counts at a door.
	checks []check
	isDone bool
}

type twinKind uint8

const (
	// ownAlias is an alias of the request's path.
	ownAlias twinKind = iota
	// formerPath is the path from before trailing_slash or letter_case. It counts wherever it ends.
	formerPath
	// aliasOfReading gets a refusal in place of a check's answer, as a reading does.
	aliasOfReading
	// readingForService is a reading about which an auth service is asked.
	readingForService
)

func (t *twin) lastTurn() *turn {
	return &t.turns[len(t.turns)-1]
}

func (t *twin) url() url.URL {
	return t.lastTurn().to.url()
}

// A check is a step that may stop a twin, or else a route whose matchers fail on it.
type check struct {
	step  *route.Step
	route *route.Route
}

func (t *twin) meetsService() bool {
	return slices.ContainsFunc(t.checks, func(c check) bool { return c.step != nil && c.step.AsksService() })
}

func (t *twin) conflict() *outcome.Conflict {
	u := cmp.Or(t.original, new(t.url()))
	c := &outcome.Conflict{Matcher: outcome.AuthService, Names: t.names, Matching: target.Path(u), Other: t.fork.own.escapedPath()}
	if t.kind != readingForService {
		c.Matcher = t.lastTurn().namer.Name
	}
	if t.names.Has(reading.QuerySemicolon | reading.QueryNames) {
		c.Matching += "?" + u.RawQuery
		c.Other += "?" + t.fork.own.query
	}
	return c
}

func (t *twin) widening() outcome.Verdict {
	if t.kind == readingForService {
		return outcome.By(normalize.RuleAmbiguousRoute, outcome.Widened, t.conflict())
	}
	return outcome.By(normalize.RuleAlias, outcome.Widened, t.conflict())
}
