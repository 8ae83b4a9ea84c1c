package check

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
)

// findDeadRule reports a plain request that the rule is meant for and never gets, if it can name the cause.
func findDeadRule(r *rule) *draft {
	for _, p := range r.missed {
		if d := r.explainMiss(p, false); d != nil {
			return d
		}
	}
	for _, p := range r.inEarlierBlocks() {
		if d := r.explainMiss(p, true); d != nil {
			return d
		}
	}
	return nil
}

// inEarlierBlocks moves the paths of a pattern like *.env into the directories that are served before the rule.
func (r *rule) inEarlierBlocks() (moved []plain) {
	movable := slices.DeleteFunc(slices.Concat(r.stopped, r.missed), func(p plain) bool { return isAnchored(p.clue.Pattern) })
	if len(movable) == 0 {
		return nil
	}
	for _, st := range r.earlier() {
		if !r.site.serving[st.Step] || !r.isSortedBehind(st) {
			continue
		}
		for _, directory := range r.site.directoriesOf(st) {
			for _, p := range movable {
				p.request = p.withPath(directory + p.path())
				if r.isMeantFor(p.request) {
					moved = append(moved, p)
				}
			}
		}
	}
	return moved
}

// isSortedBehind reports whether it is Caddy's sort, not the operator, that puts a block before the
// rule. A rule for every path that is written below a block may well be meant for the rest only.
func (r *rule) isSortedBehind(taker step) bool {
	own, block := r.at.Fork(taker.at)
	if own != r.at || own.Parent.KeepsOrder() {
		return false
	}
	isBlock := block.IsExclusive() || block.KeepsOrder() || block.Name() == "php_server"
	if !isBlock {
		return false
	}
	return r.Step.Route.HasPatterns() || own.IsWrittenBefore(block)
}

// explainMiss takes isPartial for a request that is only one of many that the rule is meant for.
func (r *rule) explainMiss(p plain, isPartial bool) *draft {
	isToldApart := !strings.EqualFold(p.clue.Text, p.path()) && r.Step.Route.TellsApart(strings.ToLower(p.path()))
	isForeign := isPartial && !r.isMeantFor(p.request)
	if isToldApart || isForeign {
		return nil
	}
	j, isPast := r.getsPast(p.request)
	if !isPast {
		return nil
	}
	taker, isTaken := r.takerOf(j)
	switch {
	case isTaken && r.isShadowedBy(taker, isPartial) && r.missesSomething(j, p):
		return r.describeShadow(p, j, taker)
	case isTaken || isPartial || !r.isRewrittenAway(j, p):
		return nil
	case j.keepsFile():
		return r.describeRewrite(p, j)
	case endsAtScript(j) && !r.mayBeForFiles(j):
		return r.describeRewriteToScript(p, j)
	}
	return nil
}

// missesSomething is false for a request that only lands on a page for all, unless that is a script which serves it by its URL.
func (r *rule) missesSomething(j journey, p plain) bool {
	isRoute := endsAtScript(j) && !strings.Contains(p.path(), ".")
	hasFiles := slices.ContainsFunc(r.missed, func(other plain) bool { return r.site.follow(other.request).keepsFile() })
	isForRoutes := r.isLogin() || !hasFiles
	missesRoute := isRoute && isForRoutes
	return j.keepsFile() || missesRoute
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

// isShadowedBy is false where the operator seems to want taker to come first.
func (r *rule) isShadowedBy(taker step, isPartial bool) bool {
	own, others := apart(r.step, taker)
	isFallback := r.Step.Kind == route.Denies && !slices.ContainsFunc(own, func(rt *route.Route) bool {
		return rt.Reads.Has(route.URL) || asksAboutClient(rt)
	})
	if isFallback || slices.ContainsFunc(others, asksAboutClient) {
		return false
	}
	hasPatterns := slices.ContainsFunc(own, func(rt *route.Route) bool { return rt.HasPatterns() })
	isNarrower := slices.ContainsFunc(others, func(rt *route.Route) bool {
		picksPaths := !hasPatterns && rt.Reads.Has(route.URL)
		return rt.Hosts != nil || picksPaths
	})
	takesAll := !isPartial && !isNarrower
	return takesAll || r.isSortedBehind(taker)
}

// isRewrittenAway reports whether the rule's pattern fits the path as sent, and a rewrite changes that before the rule is asked.
func (r *rule) isRewrittenAway(j journey, p plain) bool {
	if p.clue.Matcher == nil || len(j.rewrites) == 0 || r.site.isHidden(j) {
		return false
	}
	return r.site.first[j.rewrites[0]].index < r.index && !r.site.matches(p.clue.Pattern, p.withPath(j.path))
}

// mayBeForFiles reports whether the rule is a denial that gets its paths where they are files, as it does behind try_files.
func (r *rule) mayBeForFiles(j journey) bool {
	return !r.isLogin() && slices.ContainsFunc(j.rewrites, func(st *route.Step) bool {
		return r.site.first[st].index < r.index && st.Route.Reads.Has(route.Disk)
	})
}

func (r *rule) describeShadow(p plain, j journey, taker step) *draft {
	d := r.newDraft(Error, DeadRule, p.request)
	own, block := r.at.Fork(taker.at)
	if own == nil {
		d.Message = fmt.Sprintf("%s comes too late, since the route at %s runs first", r.title(p.clue), taker.at.Place)
		d.Advice = "move the rule before that route"
		return d
	}
	d.Message = fmt.Sprintf("%s comes too late, since `%s` at %s runs first", r.title(p.clue), strings.Join(block.Words, " "), block.Place)
	d.Advice = fmt.Sprintf("move the rule into the block at %s", taker.at.Parent.Place)
	if taker.at == block {
		d.Advice = "put both into a `route` block, the rule first"
	} else if j.path != p.path() && isAnchored(p.clue.Pattern) {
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

func (r *rule) describeRewrite(p plain, j journey) *draft {
	d := r.newDraft(Error, DeadRule, p.request)
	d.Message = fmt.Sprintf("%s comes too late, since the path has been rewritten to %s", r.title(p.clue), j.path)
	d.Advice = "match the path as it is after the rewrite"
	d.changesPaths = true
	before, after := changedPrefix(p.path(), j.path)
	if p.clue.Syntax == route.Glob {
		d.offer(r.at.LineOf(p.clue.Text).ReplaceGlobs(func(glob string) []string {
			if rest, found := strings.CutPrefix(glob, before); found && strings.HasPrefix(rest, "/") {
				return []string{after + rest}
			}
			return []string{glob}
		}))
	}
	return d
}

func (r *rule) describeRewriteToScript(p plain, j journey) *draft {
	rewrite := r.site.first[j.rewrites[0]]
	d := r.newDraft(Error, DeadRule, p.request)
	d.Message = fmt.Sprintf("%s comes too late, since `%s` at %s has taken the path to %s", r.title(p.clue), rewrite.directive(), rewrite.at.Place, j.path)
	d.Advice = "put both into a `route` block, the rule first"
	// Caddy sorts `route` behind `handle`, whose blocks would then miss the rewrite.
	own, other := r.at.Fork(rewrite.at)
	if own == r.at && other == rewrite.at && !slices.ContainsFunc(own.Parent.Block, (*source.Statement).IsExclusive) {
		d.offer(own.KeepBefore(other))
	}
	return d
}
