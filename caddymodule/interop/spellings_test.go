//go:build interop

package interop

import (
	"fmt"
	"slices"
	"strings"
)

// What some back end might read as a slash, as a way up, or as the end of a path.
var (
	separators = strings.Fields(`/ // %2F %2f %5C \ ;/ ;x/ %3Bx/ ;x%2F /;/ /./ %252F`)
	hiddenDots = strings.Fields(`/.;/ /.%2F %2F./ /.%5C /%252e/`)
	ups        = strings.Fields(`.. %2e%2e .%2E ..; ..;x ..%3B %252e%252e`)
	endings    = strings.Fields(`; ;x %3Bx %0A %250A %2F %5C /. /.; ;a.css %3Ba.css %0A.css`)
)

// spellings returns ways to write the path of each route but the catch-all.
func spellings() []string {
	paths := strings.Fields("/admin/page /admin/ /public/page /metrics /report.csv /users/ann/secrets /xmlrpc.php /uploads/d/index.php /uploads/d/")
	all := each(paths, spellingsOf)
	for _, id := range strings.Fields(`/ ;x .;x a%2Fb a%5Cb a%252Fb a;x%2Fb a%0Ab ..%2Fb .%2F`) {
		all = append(all, withTail("/users/"+strings.TrimPrefix(id, "/")+"/secrets")...)
	}
	all = append(all, mixedSeparators()...)
	slices.Sort(all)
	return slices.Compact(all)
}

// spellingsOf returns ways to write one path.
func spellingsOf(path string) []string {
	// Every reading of each single alias, and a few readings of aliases that combine.
	single := slices.Concat(inLetterCase(path), behindFrontController(path), withTail(path), asPageData(path))
	all := each(single, readings)
	combined := slices.Concat(
		each(each(inLetterCase(path), behindFrontController), withTail),
		each(each(inLetterCase(path), withTail), asPageData),
	)
	for _, alias := range combined {
		all = append(all, alias, "/"+alias, alias+";x", alias+"%0A", "/"+strings.ReplaceAll(alias[1:], "/", "%2F"))
	}
	for _, up := range ups {
		for _, separator := range separators {
			all = append(all, "/public"+separator+up+separator+path[1:], path+separator+up+separator+"public/page")
		}
		for _, alias := range withTail(path) {
			all = append(all, "/public/"+up+alias)
		}
	}
	bare := strings.TrimSuffix(path, "/")
	return append(all, "/public/index.php"+path, bare+"/__data.json", bare+"/_payload.json", bare+"/_.data")
}

// mixedSeparators leads into and out of the two prefixes with every pair of separators.
func mixedSeparators() (all []string) {
	for _, a := range separators {
		for _, b := range separators {
			for _, prefix := range []string{"admin", "%61dmin", "public"} {
				all = append(all, "/"+strings.TrimPrefix(a, "/")+prefix+b+"page")
			}
			for _, up := range ups {
				all = append(all,
					"/public"+a+up+b+"admin/page",
					"/admin"+a+up+b+"public/page",
					"/admin/page"+a+up+"/"+up+b+"public/page",
				)
			}
		}
	}
	return all
}

// readings returns path with one place in it written another way.
func readings(path string) (all []string) {
	for i, char := range path {
		var others []string
		switch {
		case char == '/':
			others = slices.Concat(separators, hiddenDots, []string{"%0A/"})
		case char == '.' || path[i-1] == '/':
			others = []string{fmt.Sprintf("%%%X", char), fmt.Sprintf("%%25%X", char)}
		}
		for _, other := range others {
			all = append(all, "/"+strings.TrimPrefix(path[:i]+other+path[i+1:], "/"))
		}
	}
	for _, ending := range endings {
		all = append(all, path+ending)
	}
	return all
}

// Each kind of alias includes the path itself.

func inLetterCase(path string) []string {
	return []string{path, strings.ToUpper(path)}
}

func behindFrontController(path string) []string {
	return []string{path, "/index.php" + path, "/index.php" + path[1:], "/index.php/index.php" + path, "/wp-blog-header.php" + path}
}

func asPageData(path string) []string {
	return []string{path, "/_next/data/B1" + path + ".json", path + ".data"}
}

// withTail adds or drops a trailing slash, and adds a format suffix or path info.
func withTail(path string) []string {
	bare := strings.TrimSuffix(path, "/")
	return []string{bare, bare + "/", bare + ".json", bare + ".", bare + ".json/", bare + ".css", bare + "/a.css"}
}

func each(paths []string, vary func(string) []string) (all []string) {
	for _, path := range paths {
		all = append(all, vary(path)...)
	}
	return all
}
