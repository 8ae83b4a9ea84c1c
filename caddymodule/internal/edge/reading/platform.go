package reading

import (
	"fmt"
	"slices"
	"strings"
)

// Habits are the readings and aliases that a site's back ends have. The zero
// value, for back ends of which nothing is known, has them all.
type Habits struct {
	Lacks Names
	// TakesAnyFormat means that whatever follows a dot in the last segment may be
	// a format. Otherwise FormatSuffix spares what looks like a name, as app.config.js does.
	TakesAnyFormat bool
}

// Or returns the habits of a site that has back ends of both kinds.
func (h Habits) Or(other Habits) Habits {
	return Habits{Lacks: h.Lacks & other.Lacks, TakesAnyFormat: h.takesAnyFormat() || other.takesAnyFormat()}
}

func (h Habits) takesAnyFormat() bool {
	return h.TakesAnyFormat && !h.Lacks.Has(FormatSuffix)
}

// A Platform is what an operator knows of a back end.
type Platform string

// The platforms.
const (
	Go     Platform = "go"
	DotNet Platform = "dotnet"
	Node   Platform = "node"
	Python Platform = "python"
	PHP    Platform = "php"
	Ruby   Platform = "ruby"
	Java   Platform = "java"
)

// Platforms are all of them, in the order of the docs.
var Platforms = []Platform{Go, DotNet, Node, Python, PHP, Ruby, Java}

// Each platform has some router that ignores a trailing slash, and one that ignores letter case.
const aliasesOfAll = TrailingSlash | LetterCase

var platformTable = map[Platform]struct {
	aliases        Names
	takesAnyFormat bool
}{
	Node:   {aliases: PageData | FormatSuffix},
	Python: {aliases: FormatSuffix},
	PHP:    {aliases: FrontController | PathInfo | DirectoryIndex},
	Ruby:   {aliases: FormatSuffix, takesAnyFormat: true},
	Java:   {aliases: FormatSuffix, takesAnyFormat: true},
}

// Validate returns an error that lists the platforms, if p is none of them.
func (p Platform) Validate() error {
	if slices.Contains(Platforms, p) {
		return nil
	}
	var valid []string
	for _, platform := range Platforms {
		valid = append(valid, string(platform))
	}
	return fmt.Errorf("unknown value %q; valid values are %s", p, strings.Join(valid, ", "))
}

// HabitsOf returns those of back ends on the given platforms, or of unknown ones if
// there are none. A platform rules out no reading, since a cache or a proxy may stand before it.
func HabitsOf(platforms ...Platform) (habits Habits) {
	if len(platforms) > 0 {
		habits.Lacks = Aliased &^ aliasesOfAll
	}
	for _, platform := range platforms {
		row := platformTable[platform]
		habits.Lacks &^= row.aliases
		habits.TakesAnyFormat = habits.TakesAnyFormat || row.takesAnyFormat
	}
	return habits
}
