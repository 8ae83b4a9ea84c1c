package guard

import (
	"cmp"
	"net/http"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
)

// A response is the client's, as the first directive found it. A slot may be asked on a plugin's
// goroutine after the response has been sent, so it never looks at the writer for what it needs.
type response struct {
	writer http.ResponseWriter
	header []headerField
	// way and place are the directive's.
	way   route.Way
	place route.Place
	// isLent means that a plugin in the error routes has got the writer.
	isLent      bool
	isURLHidden bool

	roomForHeader [2]headerField // Server and Alt-Svc
}

type headerField struct {
	name   string
	values []string
}

func (p *response) start(w http.ResponseWriter, way route.Way, place route.Place) {
	p.writer = w
	p.way = way
	p.place = place
	p.header = p.roomForHeader[:0]
	for name, values := range w.Header() {
		p.header = append(p.header, headerField{name, values})
	}
}

// restore gives header the fields that it had at the start, and returns the steps that had run by then.
func (p *response) restore(header http.Header) []*route.Step {
	clear(header)
	for _, field := range p.header {
		header[field.name] = field.values
	}
	return p.way.AppendStepsBefore(nil, p.place)
}

// serversWriter is the writer that Caddy gives to error routes. Those that handlers have wrapped around it
// are closed by then. With an access log it is the innermost recorder, which notes the status, and else the connection.
func (p *response) serversWriter(config *caddyhttp.Server) http.ResponseWriter {
	var logged http.ResponseWriter
	w := p.writer
	for {
		if _, isRecorder := w.(caddyhttp.ResponseRecorder); isRecorder && config.Logs != nil {
			logged = w
		}
		wrapper, isWrapper := w.(interface{ Unwrap() http.ResponseWriter })
		if !isWrapper {
			return cmp.Or(logged, w)
		}
		w = wrapper.Unwrap()
	}
}
