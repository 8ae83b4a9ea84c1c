package audit

import (
	"github.com/axiomhq/hyperloglog"
	"github.com/cespare/xxhash/v2"
)

// ExactLimit is the number of distinct targets past which their count is an
// estimate, with a standard error of 0.4%.
const ExactLimit = 500_000

// distinct counts distinct strings by their 64-bit hashes.
type distinct struct {
	exact  map[uint64]struct{}
	sketch *hyperloglog.Sketch // replaces exact past the limit
}

func (d *distinct) add(s string) {
	hash := xxhash.Sum64String(s)
	if d.sketch != nil {
		d.sketch.InsertHash(hash)
		return
	}
	if d.exact == nil {
		d.exact = map[uint64]struct{}{}
	}
	d.exact[hash] = struct{}{}
	if len(d.exact) > ExactLimit {
		d.sketch = hyperloglog.New16NoSparse()
		for hash := range d.exact {
			d.sketch.InsertHash(hash)
		}
		d.exact = nil
	}
}

func (d *distinct) count() uint64 {
	if d.sketch != nil {
		return d.sketch.Estimate()
	}
	return uint64(len(d.exact))
}
