package pattern

import "unsafe"

// TableBytes returns the memory that an automaton keeps once it is built.
func (a *Automaton) TableBytes() int {
	t, _ := a.compiled()
	if t == nil {
		return 0
	}
	return int(unsafe.Sizeof(*t)) + 2*cap(t.next) + 4*cap(t.runStarts) + cap(t.runColumns)
}

// Meshes returns how many passes a sieve makes, and the memory that they keep.
func (s *Sieve) Meshes() (count, bytes int) {
	s.once.Do(s.build)
	for _, m := range s.meshes {
		bytes += int(unsafe.Sizeof(*m)) + 2*cap(m.next) + int(unsafe.Sizeof(marks{}))*cap(m.marks) + 4*cap(m.runStarts) + cap(m.runColumns)
	}
	return len(s.meshes), bytes
}
