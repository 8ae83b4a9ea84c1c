package guard

// Go's server catches a panic only on its own goroutine. On a plugin's, one would end the process.

import (
	"errors"
	"net/http"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"
)

var errPanicked = caddyhttp.Error(http.StatusInternalServerError, errors.New("normalize_url: the route guard could not judge this request"))

// safely runs all that the guard does to a request. After a panic, the request is
// stopped by any directive that enforces, and else is routed by Caddy's own matchers.
func (q *record) safely(work func() error) (err error) {
	q.lock()
	defer q.unlock()
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		if isAbort(cause) {
			panic(cause)
		}
		q.server.logger.Error("panic in the route guard", zap.Any("cause", cause), zap.Stack("stack"))
		q.hasPanicked = true
		err = q.stopIfEnforced()
	}()
	return work()
}

func isAbort(cause any) bool {
	err, _ := cause.(error)
	return errors.Is(err, http.ErrAbortHandler)
}

func (q *record) stopIfEnforced() error {
	if !q.isEnforced {
		return nil
	}
	q.answer = answerOfError(errPanicked)
	return errPanicked
}
