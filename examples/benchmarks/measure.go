package main

import (
	"slices"
	"testing"
	"time"
)

// A contest is one job, done on the same inputs by us and then by each peer.
type contest struct {
	name       string
	inputs     []string
	contenders []contender
}

// A contender does the job on one input. It returns the length of its result,
// or 0 if it fails.
type contender struct {
	name string
	do   func(index int, input string) int
}

// A result is for one input.
type result struct {
	nanoseconds, allocations float64
}

func (c *contest) pass(who contender) {
	for i, input := range c.inputs {
		who.do(i, input)
	}
}

// run gives the contenders short turns, so that all meet the same noise.
func (c *contest) run(rounds int, turn time.Duration) []result {
	times := make([][]float64, len(c.contenders))
	for range rounds {
		for i, who := range c.contenders {
			done := 0
			start := time.Now()
			for ; done == 0 || time.Since(start) < turn; done += len(c.inputs) {
				c.pass(who)
			}
			times[i] = append(times[i], float64(time.Since(start))/float64(done))
		}
	}
	results := make([]result, len(c.contenders))
	for i, who := range c.contenders {
		slices.Sort(times[i])
		allocations := testing.AllocsPerRun(2, func() { c.pass(who) })
		results[i] = result{nanoseconds: times[i][rounds/2], allocations: allocations / float64(len(c.inputs))}
	}
	return results
}

func (c *contest) meanLength() float64 {
	total := 0
	for _, input := range c.inputs {
		total += len(input)
	}
	return float64(total) / float64(len(c.inputs))
}
