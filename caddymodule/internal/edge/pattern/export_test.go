package pattern

import "unsafe"

// TableBytes returns the memory that an automaton keeps once it is built.
func (a *Automaton) TableBytes() int {
	t := a.compiled()
	if t == nil {
		return 0
	}
	return int(unsafe.Sizeof(*t)) + 4*cap(t.next) + 4*cap(t.runStarts) + cap(t.runColumns)
}
