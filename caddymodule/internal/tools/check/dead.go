package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/edge/route"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/survey"
)

// findDeadRule reports a plain request that the rule is meant for and never gets, if it can name the cause.
func (r *rule) findDeadRule() (Finding, bool) {
	for _, p := range r.missed {
		if f, found := r.explainMiss(p, false); found {
			return f, true
		}
	}
	for _, p := range r.inEarlierBlocks() {
		if f, found := r.explainMiss(p, true); found {
			return f, true
		}
	}
	return Finding{}, false
}

// inEarlierBlocks moves the paths of a pattern like *.env into the directories that are served before the rule.
func (r *rule) inEarlierBlocks() (moved []plain) {
	for _, st := range r.earlier {
		if !isServing(st.Step) || !r.isSortedBehind(st) {
			continue
		}
		for _, directory := range directoriesOf(st.Routes) {
			for _, p := range slices.Concat(r.stopped, r.missed) {
				if p.request = p.withPath(directory + p.path()); !isAnchored(p.clue.Pattern) && r.isMeantFor(p.request) {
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
	return own == r.at && !own.Parent.KeepsOrder() && (block.IsExclusive() || block.KeepsOrder()) &&
		(r.Step.Route.HasPatterns() || own.IsWrittenBefore(block))
}

// explainMiss takes isPartial for a request that is only one of many that the rule is meant for.
func (r *rule) explainMiss(p plain, isPartial bool) (Finding, bool) {
	j := r.site.follow(p.request, detour{})
	isToldApart := !strings.EqualFold(p.clue.Text, p.path()) && r.Step.Route.TellsApart(strings.ToLower(p.path()))
	if j.meets(r.step) || isToldApart {
		return Finding{}, false
	}
	result, ok := r.getsPast(p.request)
	if !ok || !isSameFile(p.path(), pathOf(result.Target)) {
		return Finding{}, false
	}
	f := r.site.finding(Error, DeadRule, r.at, r.matcher(), p.request)
	i := slices.IndexFunc(r.earlier, func(st step) bool { return st.Step == result.End && j.meets(st) })
	if i < 0 {
		i = slices.IndexFunc(r.earlier, func(st step) bool { return j.meets(st) && r.isShutOutBy(st) })
	}
	switch {
	case i >= 0 && r.isShadowedBy(r.earlier[i], isPartial):
		r.describeShadow(&f, r.earlier[i], p.clue, j.path != p.path())
	case i < 0 && !isPartial && p.clue.Matcher != nil && r.isRewrittenAway(j) && !r.site.matches(p.clue.Pattern, p.withPath(j.path)):
		r.describeRewrite(&f, p, j.path)
	default:
		return Finding{}, false
	}
	return f, true
}

// isSameFile is false for a request that only lands on an index page, or on any other fixed one.
func isSameFile(sent, got string) bool {
	before, _ := changedPrefix(sent, got)
	return before != sent
}

// apart returns the routes to each of two steps that do not lead to both.
func apart(a, b step) (onlyA, onlyB []*route.Route) {
	i := 0
	for i < min(len(a.Routes), len(b.Routes)) && a.Routes[i] == b.Routes[i] {
		i++
	}
	return a.Routes[i:], b.Routes[i:]
}

func (r *rule) isShutOutBy(other step) bool {
	own, others := apart(r.step, other)
	return len(own) > 0 && len(others) > 0 && own[0].Source.Group != "" && own[0].Source.Group == others[0].Source.Group
}

// isShadowedBy is false where the operator seems to want taker to come first.
func (r *rule) isShadowedBy(taker step, isPartial bool) bool {
	own, others := apart(r.step, taker)
	isFallback := r.Step.Kind == route.Denies && !slices.ContainsFunc(own, func(rt *route.Route) bool {
		return rt.Reads.Has(route.URL) || survey.AsksAboutClient(rt)
	})
	if isFallback || slices.ContainsFunc(others, func(rt *route.Route) bool { return survey.AsksAboutClient(rt) }) {
		return false
	}
	isPartial = isPartial || slices.ContainsFunc(others, func(rt *route.Route) bool {
		return rt.Hosts != nil || rt.Reads.Has(route.URL) && !slices.ContainsFunc(own, func(rt *route.Route) bool { return rt.HasPatterns() })
	})
	return !isPartial || r.isSortedBehind(taker)
}

func (r *rule) isRewrittenAway(j journey) bool {
	return slices.ContainsFunc(r.earlier, func(st step) bool { return st.Step.Kind == route.Rewrites && j.meets(st) })
}

func (r *rule) describeShadow(f *Finding, taker step, clue survey.Clue, isRewritten bool) {
	own, block := r.at.Fork(taker.at)
	if own == nil {
		f.Message = fmt.Sprintf("%s comes too late, since the route at %s runs first", r.title(clue), placeOf(taker.at))
		f.Advice = "move the rule before that route"
		return
	}
	f.Message = fmt.Sprintf("%s comes too late, since `%s` at %s runs first", r.title(clue), strings.Join(block.Words, " "), placeOf(block))
	// Of two blocks with one pattern each, Caddy runs that with the longer first, wherever it is written.
	staysFirst := len(clue.Alternatives) != 1 || clue.Syntax != route.Glob || isAnchored(clue.Pattern)
	switch {
	case own.Parent.KeepsOrder() || own.IsExclusive() && staysFirst:
		f.Advice, f.Fix = fmt.Sprintf("move this above %s", placeOf(firstRival(block))), own.Text()
	case own == r.at && own.InExclusiveBlock() != "" && staysFirst:
		f.Advice, f.Fix = fmt.Sprintf("replace the rule with this, above %s", placeOf(firstRival(block))), own.InExclusiveBlock()
	case taker.at == block:
		f.Advice = "put both into a `route` block, the rule first"
	case isRewritten && isAnchored(clue.Pattern):
		f.Advice = fmt.Sprintf("move the rule into the block at %s, and match the path as that rewrites it", placeOf(taker.at.Parent))
	default:
		f.Advice, f.Fix = fmt.Sprintf("copy this to the top of the block at %s", placeOf(taker.at.Parent)), own.Text()
	}
}

// firstRival returns the first block of the kind among its siblings, since any of them could be the next to get in the way.
func firstRival(block *source.Statement) *source.Statement {
	if i := slices.IndexFunc(block.Parent.Block, (*source.Statement).IsExclusive); i >= 0 && block.Parent.Block[i].IsWrittenBefore(block) {
		return block.Parent.Block[i]
	}
	return block
}

func (r *rule) describeRewrite(f *Finding, p plain, rewritten string) {
	f.Message = fmt.Sprintf("%s comes too late, since the path has been rewritten to %s", r.title(p.clue), rewritten)
	f.Advice = "match the path as it is after the rewrite"
	before, after := changedPrefix(p.path(), rewritten)
	if rest, found := strings.CutPrefix(p.clue.Text, before); found && p.clue.Syntax == route.Glob {
		at := r.at.LineOf(p.clue.Text)
		if f.Fix = at.WithGlob(after+rest, func(word string) bool { return strings.EqualFold(word, p.clue.Text) }); f.Fix != "" {
			f.Advice += fmt.Sprintf(": replace %s with", placeOf(at))
		}
	}
}
