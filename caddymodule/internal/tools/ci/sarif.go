package ci

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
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
	FullDescription  message    `json:"fullDescription"`
	Help             message    `json:"help"`
}

type message struct {
	Text string `json:"text"`
}

type result struct {
	RuleID check.Kind `json:"ruleId"`
	// Level has the same three names in SARIF.
	Level     check.Level `json:"level"`
	Message   message     `json:"message"`
	Locations []location  `json:"locations"`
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

// asSARIF keeps a pattern of the config as it is. SARIF takes [text](target) for a link, and {1} for a placeholder.
var asSARIF = strings.NewReplacer("](", `\](`, "{", "{{", "}", "}}")

func messageOf(text string) message {
	return message{asSARIF.Replace(text)}
}

func ruleOf(kind check.Kind, doc, help string) rule {
	return rule{kind, messageOf(doc), messageOf(doc), messageOf(doc + " " + help)}
}

// SARIF returns the findings of a report. It leaves out those that are accepted, since GitHub ignores suppressions.
func SARIF(report *check.Report) Log {
	r := run{Results: []result{}}
	r.Tool.Driver.Name = "caddy normalize-url check"
	for _, a := range check.Analyzers {
		r.Tool.Driver.Rules = append(r.Tool.Driver.Rules, ruleOf(a.Name, a.Doc,
			"Apply the finding's fix or, if the config is meant so, write `# normalize-url: accept "+string(a.Name)+"` above its line."))
	}
	r.Tool.Driver.Rules = append(r.Tool.Driver.Rules,
		ruleOf(Unexpected, "A request does not get what the list of expectations says.", "Mend the config, or that line of the list."),
		ruleOf(UnusedAccept, "A comment accepts a finding that is not there.", "Remove the comment, or move it to the finding's line."))
	for _, f := range report.Findings {
		if !f.Accepted {
			r.Results = append(r.Results, resultOf(f))
		}
	}
	return Log{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []run{r}}
}

func resultOf(f check.Finding) result {
	var at location
	at.Physical.Artifact.URI = uriOf(f.File)
	at.Physical.Region.StartLine = max(f.Line, 1)
	return result{RuleID: f.Kind, Level: f.Level, Message: messageOf(textOf(f)), Locations: []location{at}}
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
	return strings.Join(lines, "\n")
}

// uriOf names a file from the root of its Git repository, as a pull request does. With none, the working directory is the root.
func uriOf(file string) string {
	absolute := realPath(file)
	root := realPath(".")
	for dir := absolute; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			root = dir
			break
		}
	}
	relative, err := filepath.Rel(root, absolute)
	if err != nil || !filepath.IsLocal(relative) {
		return (&url.URL{Scheme: "file", Path: filepath.ToSlash(absolute)}).String()
	}
	return (&url.URL{Path: filepath.ToSlash(relative)}).String()
}

// realPath is absolute, and leads through no symbolic link, since GitHub cannot show a file through one.
func realPath(file string) string {
	absolute, _ := filepath.Abs(file)
	resolved, _ := filepath.EvalSymlinks(absolute)
	return cmp.Or(resolved, absolute)
}
