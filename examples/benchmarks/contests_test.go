package main

import "testing"

// A contender that fails on its input would look fast.
func TestEveryContenderDoesItsJob(t *testing.T) {
	for _, c := range contests(generatedLog()) {
		for _, who := range c.contenders {
			for i, input := range c.inputs {
				if who.do(i, input) == 0 {
					t.Fatalf("%s: %s fails on %q", c.name, who.name, input)
				}
			}
		}
		if results := c.run(1, 0); len(c.inputs) == 0 || results[0].nanoseconds <= 0 {
			t.Errorf("%s: %d inputs gave %v", c.name, len(c.inputs), results)
		}
	}
}
