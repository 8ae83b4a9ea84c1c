package check

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/caddyserver/caddy/v2"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/reading"
)

// A pretendDisk holds the files that the current request names, and nothing else. The real
// disk lacks our made-up files, and would give a laptop other findings than the server.
type pretendDisk struct {
	// ctx has it as its default file system.
	ctx      caddy.Context
	segments []string
}

func newPretendDisk() (*pretendDisk, error) {
	ctx, err := caddy.ProvisionContext(&caddy.Config{Logging: &caddy.Logging{
		Logs: map[string]*caddy.CustomLog{caddy.DefaultLoggerName: {BaseLog: caddy.BaseLog{Level: "FATAL"}}},
	}})
	if err != nil {
		return nil, err
	}
	disk := &pretendDisk{ctx: ctx}
	ctx.FileSystems().Register("default", disk)
	return disk, nil
}

func (d *pretendDisk) holdFilesOf(target string) {
	d.segments = strings.Split(reading.Decode(pathOf(target)), "/")
}

// Open takes a segment with a dot for a file.
func (d *pretendDisk) Open(name string) (fs.File, error) {
	if base := filepath.Base(name); strings.Contains(base, ".") && slices.Contains(d.segments, base) {
		return emptyFile.Open("file")
	}
	return nil, fs.ErrNotExist
}

var emptyFile = fstest.MapFS{"file": {}}
