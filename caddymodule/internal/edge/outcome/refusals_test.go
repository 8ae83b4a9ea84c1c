package outcome

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

func TestEveryRefusalIsLoggedOrCountedAsSkipped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sampler refusalSampler
		var refusals, lines, skipped int
		refuse := func() {
			refusals++
			if before, isTaken := sampler.take(normalize.RuleNUL); isTaken {
				lines++
				skipped += before
			}
		}
		const flood = 95 * time.Second
		for start := time.Now(); time.Since(start) < flood; time.Sleep(10 * time.Millisecond) {
			refuse()
		}
		if want := refusalBurst + int(flood/refusalInterval); lines != want {
			t.Errorf("%d lines for %d refusals, want %d", lines, refusals, want)
		}
		if _, isTaken := sampler.take(normalize.RuleHiddenDotSegment); !isTaken {
			t.Error("the flood hid another rule")
		}

		time.Sleep(refusalInterval)
		refuse()
		if lines+skipped != refusals {
			t.Errorf("%d lines and %d skipped, of %d refusals", lines, skipped, refusals)
		}
	})
}
