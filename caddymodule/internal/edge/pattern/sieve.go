package pattern

import (
	"sync"
	"unicode/utf8"
)

// A Sieve says which of many matchers a path may match, in one pass or a few. It is given lowercased paths, and rules
// a matcher out only if no path that lowercases to the same matches it. It is built at first use, and safe for concurrent use.
type Sieve struct {
	once    sync.Once
	members [][]*Automaton
	// always has the bits of the members with a pattern that is Maybe.
	always uint64
	meshes []*mesh
}

// NewSieve takes the patterns of each matcher. Member i has bit i%64 of a mask.
func NewSieve(members [][]*Automaton) *Sieve {
	return &Sieve{members: members}
}

func (s *Sieve) build() {
	var patterns []*Automaton
	masks := map[*Automaton]uint64{}
	for i, member := range s.members {
		for _, a := range member {
			if masks[a] == 0 {
				patterns = append(patterns, a)
			}
			masks[a] |= 1 << (i % 64)
		}
	}
	var meshes []*mesh
	for _, a := range patterns {
		if t, doubt := a.lowered(); doubt != nil || isWindows {
			s.always |= masks[a]
		} else {
			meshes = append(meshes, newMesh(t, masks[a]))
		}
	}
	s.members, s.meshes = nil, mergeAll(meshes)
}

// lowered returns a table for lowercased paths. A regexp's is not kept, since only its mesh is read.
func (a *Automaton) lowered() (*table, error) {
	if a.syntax == asGlob {
		return a.compiled()
	}
	return compile(a.text, asLowered)
}

// Doubts returns the bits that every path gets, for a pattern that is Maybe.
func (s *Sieve) Doubts() uint64 {
	s.once.Do(s.build)
	return s.always
}

// maxFamily is how many paths are compared for common stems.
const maxFamily = 32

// Sift sets masks[i] to the bits of the members that paths[i] may match. What several paths start with is read once.
func (s *Sieve) Sift(paths []string, masks []uint64) {
	s.once.Do(s.build)
	for i := range paths {
		masks[i] = s.always
	}
	for first := 0; first < len(paths); first += maxFamily {
		f := family{paths: paths[first:min(first+maxFamily, len(paths))], masks: masks[first:]}
		f.findBranches()
		for _, m := range s.meshes {
			f.sift(m, 0, 0, m.begin())
		}
	}
}

// A family is paths as a tree: each but the first branches off an earlier one, at the end of the longest stem that they share.
type family struct {
	paths []string
	masks []uint64
	// stems are the lengths of those stems.
	stems [maxFamily]int32
	// firstBranch and nextBranch list the branches of each path, shortest stem first. Zero ends a list.
	firstBranch, nextBranch [maxFamily]uint8
}

func (f *family) findBranches() {
	for i := 1; i < len(f.paths); i++ {
		path := f.paths[i]
		stem := commonStem(path, f.paths[0], 0)
		link := &f.firstBranch[0]
		for *link != 0 && int(f.stems[*link]) <= stem {
			// The path can go on with a branch only if it leaves the trunk at the same place.
			branch, longer := *link, stem
			if int(f.stems[branch]) == stem {
				longer = commonStem(path, f.paths[branch], stem)
			}
			if longer > stem {
				stem, link = longer, &f.firstBranch[branch]
			} else {
				link = &f.nextBranch[branch]
			}
		}
		f.stems[i], f.nextBranch[i] = int32(stem), *link
		*link = uint8(i)
	}
}

// commonStem returns the length of the whole characters that a and b start with, which is at least known.
func commonStem(a, b string, known int) int {
	n, most := known, min(len(a), len(b))
	for _, stride := range [...]int{128, 16} {
		for n+stride <= most && a[n:n+stride] == b[n:n+stride] {
			n += stride
		}
	}
	for n < most && a[n] == b[n] {
		n++
	}
	for n > known && (isInsideCharacter(a, n) || isInsideCharacter(b, n)) {
		n--
	}
	return n
}

func isInsideCharacter(text string, i int) bool { return i < len(text) && !utf8.RuneStart(text[i]) }

// sift reads a path and its branches, from a cursor that has read the given number of bytes.
func (f *family) sift(m *mesh, trunk uint8, done int32, c cursor) {
	path := f.paths[trunk]
	for branch := f.firstBranch[trunk]; branch != 0; branch = f.nextBranch[branch] {
		c = m.read(c, path[done:f.stems[branch]])
		done = f.stems[branch]
		f.sift(m, branch, done, c)
	}
	c = m.read(c, path[done:])
	f.masks[trunk] |= c.matched | m.marks[c.row].atEnd
}
