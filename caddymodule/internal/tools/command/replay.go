package command

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/accesslog"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/audit"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
)

// A replayer sends the requests of logs through a judge, and adds them to a tally.
type replayer struct {
	judge *judge
	tally *audit.Tally
	// entrances saves finding the site for each line. Hosts come from clients, so it is emptied at maxEntranceSize.
	entrances    map[origin]*entrance
	entranceSize int
}

const maxEntranceSize = 2 << 20

type origin struct {
	scheme, host string
}

// An entrance is where the requests that a log has for one origin go.
type entrance struct {
	origin
	site  *offline.Site
	sieve offline.Sieve
	err   error
}

func (r *replayer) entranceFor(logged origin) *entrance {
	if e := r.entrances[logged]; e != nil {
		return e
	}
	if r.entrances == nil || r.entranceSize > maxEntranceSize {
		r.entrances, r.entranceSize = map[origin]*entrance{}, 0
	}
	logged = origin{strings.Clone(logged.scheme), strings.Clone(logged.host)} // or they keep their line alive
	e, req := new(entrance), offline.Request{Scheme: logged.scheme, Host: logged.host}
	if e.site, e.err = r.judge.find(&req); e.err == nil {
		e.origin, e.sieve = origin{req.Scheme, req.Host}, e.site.SieveFor(req.Host)
	}
	const overhead = 16
	r.entrances[logged] = e
	r.entranceSize += overhead + len(logged.scheme) + len(logged.host) + e.sieve.Size()
	return e
}

// replayLog fails if the lines that it can read are too few to speak for the log.
func (r *replayer) replayLog(log io.Reader, label string) error {
	var replay audit.Replay
	var lines lineCount
	err := accesslog.Read(log, func(line int, entry accesslog.Entry, err error) {
		if replay = (audit.Replay{Entry: entry}); err == nil {
			err = r.replay(&replay)
		}
		switch {
		case err == nil:
			lines.read++
			r.tally.Add(&replay)
		case errors.Is(err, accesslog.ErrOtherLogger):
			lines.others++
			r.tally.AddOtherLine()
		default:
			if lines.skipped++; lines.firstSkip == nil {
				lines.firstSkip = fmt.Errorf("line %d: %w", line, err)
			}
			r.tally.Skip(label, line, err)
		}
	})
	if err != nil {
		return err
	}
	return lines.problem()
}

// replay fills in all but the Entry.
func (r *replayer) replay(p *audit.Replay) error {
	e, req := &p.Entry, &p.Request
	at := r.entranceFor(origin{e.Scheme, e.Host})
	p.Site, req.Method, req.Scheme, req.Host, req.Target = at.site, e.Method, at.scheme, at.host, e.Target
	// Nearly all of a log needs no routing, and so no more of its line.
	if at.err != nil || at.sieve.Passes(req.Target) {
		return at.err
	}
	req.Proto, req.Header, req.RemoteIP, req.ClientIP = e.Proto(), e.Header(), e.RemoteIP(), e.ClientIP()
	p.Result = r.judge.serve(p.Site, req)
	return nil
}

type lineCount struct {
	read, skipped, others int
	firstSkip             error
}

func (c lineCount) problem() error {
	switch {
	case c.skipped > c.read:
		return fmt.Errorf("more lines were skipped (%s) than read (%s), starting with %w\naudit reads %s",
			number(c.skipped), number(c.read), c.firstSkip, accesslog.Formats)
	case c.read == 0 && c.others > 0:
		return errors.New("no readable line: it is Caddy's own log, with no access log in it; give the site a `log` directive")
	case c.read == 0:
		return errors.New("no readable line: it is empty")
	}
	return nil
}
