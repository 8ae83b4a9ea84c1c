// Command benchmarks times this project beside its peers, and prints the
// medians of interleaved rounds.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"strings"
	"text/tabwriter"
	"time"
)

func main() {
	file := flag.String("corpus", "", "file with one request target on each line (default: a generated log)")
	rounds := flag.Int("rounds", 31, "rounds for each contender")
	only := flag.String("only", "", "run only the contests whose name holds this")
	flag.Parse()

	targets := generatedLog()
	if *file != "" {
		content, err := os.ReadFile(*file)
		if err != nil {
			log.Fatal(err)
		}
		targets = strings.Fields(strings.TrimPrefix(string(content), "\uFEFF"))
	}
	if len(targets) == 0 || *rounds < 1 {
		log.Fatal("need at least one target and one round")
	}

	var table strings.Builder
	table.WriteString("\tns/op\tGB/s\tallocs/op\ttimes ours\n")
	for _, c := range contests(targets) {
		if !strings.Contains(c.name, *only) {
			continue
		}
		fmt.Fprintf(&table, "%s (%d inputs)\t\t\t\t\n", c.name, len(c.inputs))
		results := c.run(*rounds, 10*time.Millisecond)
		for i, r := range results {
			fmt.Fprintf(&table, "  %s\t%.1f\t%.2f\t%.2f\t%.2f\n",
				c.contenders[i].name, r.nanoseconds, c.meanLength()/r.nanoseconds, r.allocations, r.nanoseconds/results[0].nanoseconds)
		}
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprint(out, table.String())
	if err := out.Flush(); err != nil {
		log.Fatal(err)
	}
}
