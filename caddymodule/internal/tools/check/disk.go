package check

import (
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"testing/fstest"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
)

// DiskFor returns a disk that holds the file which a target names, and the site's index. The
// real disk lacks made-up files, and would give a laptop other findings than the server.
func DiskFor(target string) fs.FS {
	return pretendDisk{pathOf(target), pathOf(target)}
}

// A pretendDisk has two escaped paths: that of the request, and that of the file which exists.
type pretendDisk struct {
	requested, file string
}

// Open goes by the end of the name, since the root may be anything, and a prefix may have been stripped.
func (d pretendDisk) Open(name string) (fs.File, error) {
	if !d.has(filepath.ToSlash(name)) {
		return nil, fs.ErrNotExist
	}
	return emptyFile.Open("file")
}

var emptyFile = fstest.MapFS{"file": {}}

// has takes only a name with a dot for a file.
func (d pretendDisk) has(name string) bool {
	directory, base := path.Split(name)
	if strings.Contains(directory, ".php/") || !strings.Contains(base, ".") {
		return false
	}
	file := scriptOf(reading.Decode(d.file))
	if !isIndexPage(base) {
		return base == path.Base(file)
	}
	isTheFile := base == path.Base(file) && path.Base(directory) == path.Base(path.Dir(file))
	return isTheFile || path.Base(directory) != path.Base(reading.Decode(d.requested))
}

// scriptOf cuts the path info from a path.
func scriptOf(path string) string {
	if script, _, hasPathInfo := strings.Cut(path, ".php/"); hasPathInfo {
		return script + ".php"
	}
	return path
}

func isIndexPage(target string) bool {
	return strings.HasPrefix(path.Base(pathOf(target)), "index.")
}
