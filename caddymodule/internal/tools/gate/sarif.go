package gate

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/check"
)

// A Log is the part of SARIF 2.1.0 that a check needs, for encoding as JSON.
type Log struct {
	Schema  string `json:"$schema"`
	Version string `json:"version"`
	Runs    []run  `json:"runs"`
}

type run struct {
	Tool struct {
		Driver driver `json:"driver"`
	} `json:"tool"`
	Results []result `json:"results"`
}

type driver struct {
	Name  string `json:"name"`
	Rules []rule `json:"rules"`
}

type rule struct {
	ID               check.Kind `json:"id"`
	ShortDescription message    `json:"shortDescription"`
}

type message struct {
	Text string `json:"text"`
}

type result struct {
	RuleID check.Kind `json:"ruleId"`
	// Level has the same three names in SARIF.
	Level        check.Level   `json:"level"`
	Message      message       `json:"message"`
	Locations    []location    `json:"locations"`
	Suppressions []suppression `json:"suppressions"`
}

type location struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region"`
	} `json:"physicalLocation"`
}

type suppression struct {
	Kind string `json:"kind"`
}

var ownRules = []rule{
	{Unexpected, message{"A request does not get what the list of expectations says."}},
	{UnusedAccept, message{"A comment accepts a finding that is not there."}},
}

// SARIF returns the findings of a report.
func SARIF(report *check.Report) Log {
	r := run{Results: []result{}}
	r.Tool.Driver.Name = "caddy normalize-url check"
	for _, a := range check.Analyzers {
		r.Tool.Driver.Rules = append(r.Tool.Driver.Rules, rule{a.Name, message{a.Doc}})
	}
	r.Tool.Driver.Rules = append(r.Tool.Driver.Rules, ownRules...)
	for _, f := range report.Findings {
		r.Results = append(r.Results, resultOf(f))
	}
	return Log{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []run{r}}
}

func resultOf(f check.Finding) result {
	var at location
	at.Physical.Artifact.URI = uriOf(f.File)
	at.Physical.Region.StartLine = max(f.Line, 1)
	// An empty list says that the finding is not suppressed, and a missing one that nobody knows.
	r := result{RuleID: f.Kind, Level: f.Level, Message: message{textOf(f)}, Locations: []location{at}, Suppressions: []suppression{}}
	if f.Accepted {
		r.Suppressions = []suppression{{"inSource"}}
	}
	return r
}

func textOf(f check.Finding) string {
	var lines []string
	add := func(label, text string) {
		if text != "" {
			lines = append(lines, label+text)
		}
	}
	add("", f.Message)
	add("Site: ", f.Site)
	add("Request: ", strings.TrimSpace(f.Method+" "+f.Host+f.Target))
	add("Fix: ", f.Advice)
	add("", f.Fix)
	// SARIF takes [text](target) for a link, and a pattern of the config may look like one.
	return strings.ReplaceAll(strings.Join(lines, "\n"), "](", `\](`)
}

// uriOf names a file from the root of its Git repository, as a pull request does. With none, the working directory is the root.
func uriOf(file string) string {
	absolute, _ := filepath.Abs(file)
	root, _ := os.Getwd()
	if i := slices.IndexFunc(ancestorsOf(absolute), isRepository); i >= 0 {
		root = ancestorsOf(absolute)[i]
	}
	relative, err := filepath.Rel(root, absolute)
	if err != nil || !filepath.IsLocal(relative) {
		return (&url.URL{Scheme: "file", Path: filepath.ToSlash(absolute)}).String()
	}
	return (&url.URL{Path: filepath.ToSlash(relative)}).String()
}

// ancestorsOf returns the nearest first.
func ancestorsOf(file string) (dirs []string) {
	for dir := filepath.Dir(file); !slices.Contains(dirs, dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}

func isRepository(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, ".git"))
	return err == nil
}
