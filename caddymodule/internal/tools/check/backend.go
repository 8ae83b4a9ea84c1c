package check

// This file tells whether two journeys that are served get the same thing.

import (
	"path"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// A backEnd is a thing that serves paths. One PHP serves many roots.
type backEnd struct {
	upstream, root string
}

// onDisk is the upstream of a file server.
const onDisk = ""

// upstreams returns all to which the journey's end may send the request.
func (j journey) upstreams() (all []string) {
	if j.end.Kind == route.ServesFiles {
		return []string{onDisk}
	}
	for _, upstream := range j.end.Upstreams {
		// A placeholder with no value stands for itself.
		if filled, err := target.Replacer(j.state).ReplaceOrErr(upstream, true, true); err == nil {
			upstream = filled
		}
		all = append(all, route.AddressOf(upstream))
	}
	return all
}

func (j journey) endsOnDisk() bool {
	return j.end.FastCGI || j.end.Kind == route.ServesFiles
}

// root is empty for a back end that has no files.
func (j journey) root() string {
	if !j.endsOnDisk() {
		return ""
	}
	return survey.Root(j.end, target.Replacer(j.state))
}

// file is the one that the journey's end serves or runs, or a directory.
func (j journey) file() string {
	if j.end.FastCGI {
		return path.Join(j.root(), scriptOf(reading.Decode(j.path)))
	}
	return path.Join(j.root(), reading.Decode(j.path))
}

// reaches names the file or the upstream for a report.
func (j journey) reaches() string {
	if j.endsOnDisk() {
		return j.file()
	}
	return strings.Join(j.end.Upstreams, " ")
}

// viewFromRoot is the journey's view, with the root before the path.
func (j journey) viewFromRoot() view {
	whole, _ := j.view.then(view{add: strings.TrimSuffix(j.root(), "/")})
	return whole
}

func (j journey) goesWhere(other journey) bool {
	others := other.upstreams()
	return slices.ContainsFunc(j.upstreams(), func(upstream string) bool { return slices.Contains(others, upstream) }) && j.root() == other.root()
}

// getsSameAs reports whether the journey gets the path or the file that the other does, under whatever root.
func (j journey) getsSameAs(other journey) bool {
	if !j.endsOnDisk() || !other.endsOnDisk() {
		return j.goesWhere(other) && reading.Decode(j.path) == reading.Decode(other.path)
	}
	if j.isRedirectedTo(other) {
		return false
	}
	isIndex := func(index string) bool {
		return strings.HasSuffix(j.path, "/") && path.Join(j.file(), index) == other.file()
	}
	return j.file() == other.file() || slices.ContainsFunc(survey.IndexNames(j.end), isIndex)
}

// isRedirectedTo reports whether a file server adds or removes the last slash. It does not where a rewrite has changed the last segment.
func (j journey) isRedirectedTo(other journey) bool {
	differsInSlash := strings.HasSuffix(other.path, "/") != strings.HasSuffix(j.path, "/") && j.file() == other.file()
	return differsInSlash && survey.AddsSlashToDirectories(j.end) && path.Base(j.request.path()) == path.Base(j.path)
}
