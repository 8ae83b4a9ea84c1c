package check

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
)

// findDeadRule reports a request that the rule is meant for and never gets, if it can name the cause.
func findDeadRule(r *rule) (gravest *draft) {
	for _, isPartial := range []bool{false, true} {
		for _, m := range r.missed {
			if m.isPartial == isPartial && outranks(Error, gravest) {
				gravest = graver(gravest, r.explainMiss(m))
			}
		}
	}
	return gravest
}

func (r *rule) explainMiss(m miss) *draft {
	sent := m.request.path()
	isToldApart := m.clue.Matcher != nil && !m.isPartial && !strings.EqualFold(m.clue.Text, sent) && r.Step.Route.TellsApart(strings.ToLower(sent))
	if isToldApart || !r.site.isServed(m.journey) {
		return nil
	}
	var d *draft
	switch taker, isTaken := r.takerOf(m.journey); {
	case isTaken:
		if level := r.levelOfShadow(m, taker); level != "" && r.missesSomething(m) {
			d = r.describeShadow(m, level, taker)
		}
	case m.isPartial || !r.isRewrittenAway(m):
	case m.keepsFile():
		d = r.describeRewrite(m)
	case endsAtScript(m.journey) && !r.mayBeForFiles(m.journey):
		d = r.describeRewriteToScript(m)
	}
	if d == nil || !r.isGotPast(m.journey) {
		return nil
	}
	return d
}

// missesSomething is false for a request that only lands on a page for all, unless that is a script which serves it by its URL.
func (r *rule) missesSomething(m miss) bool {
	isRoute := endsAtScript(m.journey) && !strings.Contains(m.request.path(), ".")
	return m.keepsFile() || isRoute && (r.isLogin() || !slices.ContainsFunc(r.missed, miss.keepsFile))
}

func endsAtScript(j journey) bool {
	proxiesScript := j.end.IsBackEnd() && path.Ext(scriptOf(j.path)) == ".php"
	return j.end.FastCGI || proxiesScript
}

// takerOf returns the step that answers before the rule is asked, or that is in a block which shuts the rule's out.
func (r *rule) takerOf(j journey) (step, bool) {
	if end, hasEnd := r.site.first[j.end]; hasEnd && end.index < r.index {
		return end, true
	}
	for _, met := range j.met {
		st := r.site.first[met]
		if st.index < r.index && areRivals(r.step, st) {
			return st, true
		}
	}
	return step{}, false
}

// areRivals reports whether two steps are in blocks of which a request enters only one.
func areRivals(a, b step) bool {
	onlyA, onlyB := apart(a, b)
	return len(onlyA) > 0 && len(onlyB) > 0 && onlyA[0].Source.Group != "" && onlyA[0].Source.Group == onlyB[0].Source.Group
}

// isRewrittenAway reports whether the rule's pattern fits the path as sent, and a rewrite changes that before the rule is asked.
func (r *rule) isRewrittenAway(m miss) bool {
	if m.clue.Matcher == nil || len(m.rewrites) == 0 || r.site.isHidden(m.journey) {
		return false
	}
	// A pattern that starts with what a rewrite adds is written for the rewritten path.
	expectsRewrite := m.keepsFile() && m.view.add != "" && strings.HasPrefix(m.request.path(), m.view.add+"/")
	return r.site.first[m.rewrites[0]].index < r.index && !expectsRewrite && !r.site.matches(m.clue, m.request.withPath(m.path))
}

// mayBeForFiles reports whether the rule is a denial that gets its paths where they are files, as it does behind try_files.
func (r *rule) mayBeForFiles(j journey) bool {
	return !r.isLogin() && slices.ContainsFunc(j.rewrites, func(st *route.Step) bool {
		return r.site.first[st].index < r.index && st.Route.Reads.Has(route.Disk)
	})
}

func (r *rule) describeShadow(m miss, level Level, taker step) *draft {
	d := r.newDraft(level, DeadRule, m.journey)
	own, block := r.at.Fork(taker.at)
	if own == nil {
		d.Message = fmt.Sprintf("%s comes too late, since the route at %s runs first", r.title(m.clue), taker.at.Place)
		d.Advice = "move the rule before that route"
		return d
	}
	d.Message = fmt.Sprintf("%s comes too late, since `%s` at %s runs first", r.title(m.clue), strings.Join(block.Words, " "), block.Place)
	d.Advice = fmt.Sprintf("move the rule into the block at %s", taker.at.Parent.Place)
	if taker.at == block {
		d.Advice = "put both into a `route` block, the rule first"
	} else if m.view != (view{}) && m.clue.Prefix != "" {
		d.Advice += ", and match the path as that rewrites it"
	}
	if own.Parent.KeepsOrder() || own.IsExclusive() {
		d.offer(own.MoveAbove(firstRival(block), own.Text()))
	}
	// A login in a `handle` of its own would keep those who pass it from all that serves.
	if own == r.at && !r.isLogin() && !own.Parent.KeepsOrder() {
		d.offer(own.Replace(own.InExclusiveBlock()), own.MoveAbove(firstRival(block), own.InExclusiveBlock()))
	}
	if taker.at != block && !own.IsExclusive() {
		d.offer(own.CopyInto(taker.at.Parent))
	}
	return d
}

// firstRival returns the first block of the kind among its siblings, since any of them could be the next to get in the way.
func firstRival(block *source.Statement) *source.Statement {
	i := slices.IndexFunc(block.Parent.Block, (*source.Statement).IsExclusive)
	if i >= 0 && block.Parent.Block[i].IsWrittenBefore(block) {
		return block.Parent.Block[i]
	}
	return block
}

func (r *rule) describeRewrite(m miss) *draft {
	d := r.newDraft(Error, DeadRule, m.journey)
	d.Message = fmt.Sprintf("%s comes too late, since the path has been rewritten to %s", r.title(m.clue), m.path)
	d.Advice = "match the path as it is after the rewrite"
	d.changesPaths = true
	before, after := changedPrefix(m.request.path(), m.path)
	if m.clue.Syntax == route.Glob {
		d.offer(r.at.LineOf(m.clue.Text).ReplaceGlobs(func(glob string) []string {
			if rest, found := strings.CutPrefix(glob, before); found && strings.HasPrefix(rest, "/") {
				return []string{after + rest}
			}
			return []string{glob}
		}))
	}
	return d
}

func (r *rule) describeRewriteToScript(m miss) *draft {
	rewrite := r.site.first[m.rewrites[0]]
	d := r.newDraft(Error, DeadRule, m.journey)
	d.Message = fmt.Sprintf("%s comes too late, since `%s` at %s has taken the path to %s", r.title(m.clue), rewrite.directive(), rewrite.at.Place, m.path)
	d.Advice = "put both into a `route` block, the rule first"
	// Caddy sorts `route` behind `handle`, whose blocks would then miss the rewrite.
	own, other := r.at.Fork(rewrite.at)
	if own == r.at && other == rewrite.at && !slices.ContainsFunc(own.Parent.Block, (*source.Statement).IsExclusive) {
		d.offer(own.KeepBefore(other))
	}
	return d
}
