// Package audit says what a config would do to the requests of access logs, in bounded memory.
//
// A log is cut into batches of lines, which the cores examine side by side. A line that the
// site's sieve passes needs no more. Any other gets its fate, by routing it in memory or from
// an earlier line that was alike. One tally then counts the batches in the log's order, so
// the report does not depend on the number of cores.
package audit

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/accesslog"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
)

// maxWorkers is about as many as one reader and one tally can keep busy.
const maxWorkers = 8

// An Auditor adds up the logs that it reads.
type Auditor struct {
	examiner *examiner
	tally    *tally
}

// New returns an Auditor that passes each text which it reports through show. fallbackHost is as for Config.Find.
func New(config *offline.Config, fallbackHost string, show func(string) string) *Auditor {
	a := &Auditor{examiner: newExaminer(config, fallbackHost), tally: newTally(show)}
	if !config.IsDefault() {
		a.tally.listSites(config.Sites)
	}
	return a
}

// Report returns the totals so far.
func (a *Auditor) Report() Report {
	return a.tally.finish()
}

// A job is a batch, whose lines may be read once done is closed.
type job struct {
	batch accesslog.Batch
	lines *[]line
	done  chan struct{}
}

var lineBuffers = sync.Pool{New: func() any { return new([]line) }}

// Read adds a log. It fails if the lines that it can read are too few to speak for the log.
func (a *Auditor) Read(log io.Reader, label string) error {
	workers := min(runtime.GOMAXPROCS(0), maxWorkers)
	toExamine := make(chan *job, 2*workers)
	toCount := make(chan *job, 2*workers)
	var readErr error
	go func() {
		defer close(toCount)
		defer close(toExamine)
		readErr = accesslog.Split(log, func(batch accesslog.Batch) {
			j := &job{batch: batch, done: make(chan struct{})}
			toCount <- j
			toExamine <- j
		})
	}()
	for range workers {
		go a.work(toExamine)
	}

	var count lineCount
	for j := range toCount {
		<-j.done
		for i := range *j.lines {
			a.count(&(*j.lines)[i], label, &count)
		}
		clear(*j.lines)
		*j.lines = (*j.lines)[:0]
		lineBuffers.Put(j.lines)
	}
	switch {
	case readErr != nil:
		return readErr
	case count.failure != nil:
		return count.failure
	}
	return count.problem()
}

func (a *Auditor) work(jobs <-chan *job) {
	for j := range jobs {
		lines := lineBuffers.Get().(*[]line)
		j.batch.Parse(func(number int, entry accesslog.Entry, err error) {
			*lines = append(*lines, line{number: number, entry: entry, err: err})
			if err == nil {
				l := &(*lines)[len(*lines)-1]
				l.err = a.examiner.examine(l)
			}
		})
		j.lines = lines
		close(j.done)
	}
}

func (a *Auditor) count(l *line, label string, count *lineCount) {
	switch {
	case l.err == nil:
		count.read++
		a.tally.add(l)
	case errors.Is(l.err, accesslog.ErrOtherLogger):
		count.others++
		a.tally.report.OtherLines++
	case errors.Is(l.err, errNoStock):
		count.failure = l.err
	default:
		count.skipped++
		if count.firstSkip == nil {
			count.firstSkip = fmt.Errorf("line %d: %w", l.number, l.err)
		}
		a.tally.skip(label, l.number, l.err)
	}
}

// A lineCount is for one log.
type lineCount struct {
	read, skipped, others int64
	firstSkip             error
	// failure is no fault of the log's.
	failure error
}

func (c lineCount) problem() error {
	switch {
	case c.skipped > c.read:
		return fmt.Errorf("more lines were skipped (%s) than read (%s), starting with %w\naudit reads %s",
			humanize.Comma(c.skipped), humanize.Comma(c.read), c.firstSkip, accesslog.Formats)
	case c.read == 0 && c.others > 0:
		return errors.New("no readable line: it is Caddy's own log, with no access log in it; give the site a `log` directive")
	case c.read == 0:
		return errors.New("no readable line: it is empty")
	}
	return nil
}
