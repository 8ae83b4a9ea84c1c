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

// A backEnd is a thing that serves paths. Files have no upstream, and one PHP serves many roots.
type backEnd struct {
	upstream, root string
}

var asLoopback = strings.NewReplacer("localhost:", ":", "127.0.0.1:", ":", "[::1]:", ":")

// backEnds returns all to which the journey's end may send the request.
func (j journey) backEnds() (all []backEnd) {
	if j.end.Kind == route.ServesFiles {
		return []backEnd{{root: j.root()}}
	}
	for _, upstream := range j.end.Upstreams {
		// A placeholder with no value stands for itself.
		if filled, err := target.Replacer(j.state).ReplaceOrErr(upstream, true, true); err == nil {
			upstream = filled
		}
		all = append(all, backEnd{asLoopback.Replace(upstream), j.root()})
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

func (j journey) goesWhere(other journey) bool {
	if j.end.IsBackEnd() != other.end.IsBackEnd() {
		return false
	}
	others := other.backEnds()
	return slices.ContainsFunc(j.backEnds(), func(b backEnd) bool { return slices.Contains(others, b) })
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

// isRedirectedTo reports whether a file server adds the slash of a directory. It does not where a rewrite has changed the last segment.
func (j journey) isRedirectedTo(directory journey) bool {
	lacksSlash := strings.HasSuffix(directory.path, "/") && !strings.HasSuffix(j.path, "/") && j.file() == directory.file()
	return lacksSlash && survey.AddsSlashToDirectories(j.end) && path.Base(j.request.path()) == path.Base(j.path)
}

// A holding is a back end, and the path by which it would serve something.
type holding struct {
	backEnd
	path string
}

// holdings returns the ways to ask for what the journey gets. A file is under the root of each directory above it.
func (j journey) holdings() (all []holding) {
	for _, b := range j.backEnds() {
		all = append(all, holding{b, j.path})
		if !j.endsOnDisk() {
			continue
		}
		if bare, isDirectory := strings.CutSuffix(j.path, "/"); isDirectory && bare != "" {
			all = append(all, holding{b, bare})
		}
		file := path.Join(b.root, scriptOf(j.path))
		for below, root := file, path.Dir(file); root != below; below, root = root, path.Dir(root) {
			if root != b.root && root != "." {
				all = append(all, holding{backEnd{b.upstream, root}, "/" + strings.TrimLeft(file[len(root):], "/")})
			}
		}
	}
	return all
}
