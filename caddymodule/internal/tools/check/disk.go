package check

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/reading"
)

// A pretendDisk holds the files that the current request names, and the site's index. The real
// disk lacks our made-up files, and would give a laptop other findings than the server.
type pretendDisk struct {
	segments []string
}

// DiskFor returns a disk that holds the files which a target names.
func DiskFor(target string) fs.FS {
	disk := new(pretendDisk)
	disk.holdFilesOf(target)
	return disk
}

func (d *pretendDisk) holdFilesOf(target string) {
	d.segments = strings.FieldsFunc(reading.Decode(pathOf(target)), func(r rune) bool { return r == '/' })
}

// Open takes a segment with a dot for a file. Neither the requested path nor a script is a directory with an index.
func (d *pretendDisk) Open(name string) (fs.File, error) {
	base := filepath.Base(name)
	exists := strings.Contains(base, ".") && slices.Contains(d.segments, base)
	if isIndexPage(base) {
		parent := filepath.Base(filepath.Dir(name))
		exists = filepath.Ext(parent) != ".php" && (len(d.segments) == 0 || parent != d.segments[len(d.segments)-1])
	}
	if !exists {
		return nil, fs.ErrNotExist
	}
	return emptyFile.Open("file")
}

var emptyFile = fstest.MapFS{"file": {}}
