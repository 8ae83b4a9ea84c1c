package audit

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/outcome"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/target"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/accesslog"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
)

// A line is one of a log, with all that the tally needs to know of it.
type line struct {
	number int
	entry  accesslog.Entry
	// err is why it counts as no request.
	err  error
	site *offline.Site
	// fate is nil if nothing happens to the request.
	fate *fate

	// stop is that of the fate, unless the log knows better.
	stop      Stop
	entrance  *entrance
	wasServed bool
	// breaksSignature means that the request is signed, and rewritten.
	breaksSignature bool
	// gotPast is the rule that it got past, if any.
	gotPast    *suspect
	isDoubtful bool
}

// An examiner fills in lines, for several goroutines at once.
type examiner struct {
	config       *offline.Config
	fallbackHost string
	// stock returns each site as it would be without the directive. Most logs never need that.
	stock     func() (map[*offline.Site]*offline.Site, error)
	entrances cache[entrance]
	fates     cache[fate]
}

const (
	maxEntranceBytes = 32 << 20
	maxFateBytes     = 16 << 20
	// entryBytes is about what a cache's entry holds, beside its text.
	entryBytes = 400
)

var errNoStock = errors.New("the config does not load without normalize_url")

func newExaminer(config *offline.Config, fallbackHost string) *examiner {
	return &examiner{
		config:       config,
		fallbackHost: fallbackHost,
		stock:        sync.OnceValues(func() (map[*offline.Site]*offline.Site, error) { return stockSites(config) }),
		entrances:    cache[entrance]{maxBytes: maxEntranceBytes},
		fates:        cache[fate]{maxBytes: maxFateBytes},
	}
}

func stockSites(config *offline.Config) (map[*offline.Site]*offline.Site, error) {
	stock, err := config.With(offline.Changes{Remove: true})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNoStock, err)
	}
	sites := map[*offline.Site]*offline.Site{}
	for i, site := range config.Sites {
		sites[site] = stock.Sites[i]
	}
	return sites, nil
}

// An entrance is where the requests go that a log has for one scheme and host.
type entrance struct {
	scheme, host string
	site         *offline.Site
	sieve        offline.Sieve
	likeness     func() *offline.Likeness
	err          error
}

func (x *examiner) entranceFor(e *accesslog.Entry) *entrance {
	var room [64]byte
	key := appendFields(room[:0], e.Scheme, e.Host)
	if known := x.entrances.get(key); known != nil {
		return known
	}
	// Without the copies, these would keep their whole batch alive.
	req := offline.Request{Scheme: strings.Clone(e.Scheme), Host: strings.Clone(e.Host)}
	site, err := x.config.Find(&req, x.fallbackHost)
	at := &entrance{scheme: req.Scheme, host: req.Host, site: site, err: err}
	if err == nil {
		at.sieve = site.SieveFor(at.host)
		at.likeness = sync.OnceValue(func() *offline.Likeness { return site.LikenessFor(at.host) })
	}
	x.entrances.put(key, at, entryBytes+len(at.host)+at.sieve.Size())
	return at
}

// request returns the entry's, with text of its own where a fate may keep it.
func (at *entrance) request(e *accesslog.Entry) *offline.Request {
	return &offline.Request{
		Method: e.Method, Scheme: at.scheme, Host: at.host, Target: strings.Clone(e.Target),
		Proto: e.Proto(), Header: e.Header(), RemoteIP: e.RemoteIP(), ClientIP: e.ClientIP(),
	}
}

// appendKey appends all of an entry on which its fate depends.
func (at *entrance) appendKey(key []byte, e *accesslog.Entry) []byte {
	inputs := at.likeness().Inputs
	key = appendFields(key, at.scheme, at.host, e.Method, e.Target)
	if inputs.Address {
		key = appendFields(key, e.RemoteIP(), e.ClientIP())
	}
	if inputs.Protocol {
		key = appendFields(key, e.Proto())
	}
	return e.AppendHeaders(key, inputs.Headers)
}

// appendFields puts its length before each, since a field may hold any byte.
func appendFields(key []byte, fields ...string) []byte {
	for _, field := range fields {
		key = binary.AppendUvarint(key, uint64(len(field)))
		key = append(key, field...)
	}
	return key
}

// examine fills in all but the number, the entry and the error.
func (x *examiner) examine(l *line) error {
	e := &l.entry
	at := x.entranceFor(e)
	l.site, l.entrance = at.site, at
	// Nearly all of a log needs no routing, and so no more of its line.
	if at.err != nil || at.sieve.Passes(e.Target) {
		return at.err
	}

	var room [256]byte
	key := at.appendKey(room[:0], e)
	l.fate = x.fates.get(key)
	if l.fate == nil {
		req := at.request(e)
		found, err := x.fateOf(at.site, req)
		if err != nil {
			return err
		}
		l.fate = found
		l.breaksSignature = found.rewrites(e.Target) && target.IsSigned(req.Header, e.Target)
		// Other targets were tried for a refused one, and the likeness does not speak for those.
		if found.sum.Action != outcome.Refused && at.likeness().Covers(e.Target) {
			x.fates.put(key, found, entryBytes*(1+len(found.suspects))+len(e.Target))
		}
	}
	if l.fate.stop != "" || len(l.fate.suspects) > 0 {
		l.compareWithLog()
	}
	return nil
}

// compareWithLog holds the fate of a request against the answer that it got.
func (l *line) compareWithLog() {
	status := l.entry.Status()
	succeeded := status/100 == http.StatusOK/100
	// These two come from a server that was enforcing. An error route may have chosen the status of a refusal.
	action := l.entry.Action()
	wasRefused := action == outcome.Refused.String()
	passedItsChecks := action == outcome.Widened.String() && succeeded

	// This comes from a server in mode report, which asks an auth service but no plugin.
	wouldStop, wasAsked := l.entry.WouldStop()

	l.stop = l.fate.stop
	switch {
	case passedItsChecks && l.stop != Refused:
		l.stop = ""
	case l.stop == Asked && wouldStop:
		l.stop = Denied
	case l.stop == Asked && wasAsked && !l.fate.asksPlugin:
		l.stop = ""
	}
	// A list of URLs has no status, and stands for requests that are served.
	l.wasServed = status < http.StatusBadRequest && !wasRefused
	if succeeded && !wasRefused && !passedItsChecks {
		l.gotPast, l.isDoubtful = evidenceOf(&l.entry, l.site).strongest(l.fate.suspects)
	}
}
