package load

import "strings"

// likelyMeant returns the name of which word is a slip of the fingers, or "". A plugin's name is further from all of them.
func likelyMeant(word string, names []string) (meant string) {
	word = strings.ToLower(word)
	least := 2
	if len(word) >= 9 {
		least = 3
	}
	for _, name := range names {
		if len(word) > len(name)+least {
			continue
		}
		if slips := distance(word, name); slips < least {
			meant, least = name, slips
		}
	}
	return meant
}

// distance counts the letters that are added, dropped, changed or swapped with the next.
func distance(a, b string) int {
	// counts[i][j] is the distance from a[:i] to b[:j].
	counts := make([][]int, len(a)+1)
	for i := range counts {
		counts[i] = make([]int, len(b)+1)
		for j := range counts[i] {
			counts[i][j] = max(i, j)
			if i == 0 || j == 0 {
				continue
			}
			changed := counts[i-1][j-1]
			if a[i-1] != b[j-1] {
				changed++
			}
			counts[i][j] = min(changed, counts[i-1][j]+1, counts[i][j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				counts[i][j] = min(counts[i][j], counts[i-2][j-2]+1)
			}
		}
	}
	return counts[len(a)][len(b)]
}
