package command

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/accesslog"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/advice"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/audit"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/load"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
)

type auditFlags struct {
	judgeFlags
	failOnRefusal bool
}

func auditCommand() *cobra.Command {
	var flags auditFlags
	cmd := &cobra.Command{
		Use:   "audit [--config FILE] [--envfile FILE] [--host HOST] [--json] [--fail-on-refusal] [LOG...]",
		Short: "Counts what would be done to the requests of access logs, and shows who got past a rule",
		Long: "Counts what would be done to the requests of access logs, and shows who got past a rule.\n\n" +
			"Reads files, or standard input: " + accesslog.Formats + ".",
		RunE: flags.run,
	}
	flags.addTo(cmd)
	cmd.Flags().BoolVar(&flags.failOnRefusal, "fail-on-refusal", false, "exit non-zero if the directive would newly stop any request, or any line is skipped")
	return cmd
}

func (f *auditFlags) run(cmd *cobra.Command, files []string) error {
	if len(files) == 0 {
		files = []string{stdin}
	}
	if f.config == stdin && slices.Contains(files, stdin) {
		return errors.New("the config comes from standard input, so name a file for the log")
	}
	config, err := f.load(offline.Changes{Adjust: offline.Enforce})
	if err != nil {
		return err
	}
	if f.failOnRefusal && !slices.ContainsFunc(config.Sites, func(s *offline.Site) bool { return s.Normalizes }) {
		return fmt.Errorf("%s: no site uses normalize_url, so --fail-on-refusal would check nothing", f.config)
	}
	auditor := audit.New(config, f.host, func(text string) string { return printable(load.HideQuery(text)) })
	if err := auditFiles(cmd, files, auditor); err != nil {
		return err
	}
	report := auditor.Report()
	if err := addAdvice(&report, config); err != nil {
		return err
	}
	if f.json {
		err = jsonLines(cmd.OutOrStdout()).Encode(report)
	} else {
		_, err = io.WriteString(cmd.OutOrStdout(), reportText(&report))
	}
	if err == nil && f.failOnRefusal {
		return stopsIn(&report)
	}
	return err
}

// maxAdvised bounds the sites that get advice, since the config is loaded several times for each.
const maxAdvised = 10

func addAdvice(r *audit.Report, config *offline.Config) error {
	for i, site := range r.Sites[:min(len(r.Sites), maxAdvised)] {
		if site.Stopped == nil {
			continue
		}
		remedy, err := advice.OnAll(config, site.Stopped)
		if err != nil {
			return err
		}
		if remedy != nil {
			r.Sites[i].Advice, r.Sites[i].Fix = remedy.Text, remedy.Fix
		}
	}
	return nil
}

// stopsIn also fails where a request may be one that would be stopped.
func stopsIn(r *audit.Report) error {
	switch {
	case r.NewlyStopped > 0:
		return fmt.Errorf("%d of %d requests would be newly stopped", r.NewlyStopped, r.Requests)
	case r.Asked > 0:
		return fmt.Errorf("%d of %d requests would be put to an auth service or a plugin, which may stop them", r.Asked, r.Requests)
	case r.Skipped > 0:
		first := r.FirstSkipped[0]
		return fmt.Errorf("%d of %d lines were skipped, starting with %s:%d: %s", r.Skipped, r.Skipped+r.Requests, first.File, first.Line, first.Reason)
	}
	return nil
}

const stdin = "-"

func auditFiles(cmd *cobra.Command, files []string, auditor *audit.Auditor) error {
	size, err := totalSize(files)
	if err != nil {
		return err
	}
	bar := progressbar.NewOptions64(size,
		progressbar.OptionSetWriter(cmd.ErrOrStderr()), progressbar.OptionSetVisibility(isTerminal(cmd.ErrOrStderr())),
		progressbar.OptionShowBytes(true), progressbar.OptionThrottle(200*time.Millisecond), progressbar.OptionClearOnFinish(),
		progressbar.OptionSetSpinnerChangeInterval(0))
	defer func() { _ = bar.Finish() }()

	read := func(log io.Reader, label string) error {
		if err := auditor.Read(io.TeeReader(log, progress{bar}), label); err != nil {
			return fmt.Errorf("%s: %w", label, err)
		}
		return nil
	}
	for _, name := range files {
		if name == stdin {
			err = read(cmd.InOrStdin(), "standard input")
		} else {
			err = readFile(name, read)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func readFile(name string, read func(log io.Reader, label string) error) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(read(file, name), file.Close())
}

// totalSize finds a missing file before a long run starts. It is -1 if unknown.
func totalSize(files []string) (size int64, err error) {
	known := true
	for _, name := range files {
		if name == stdin {
			known = false
			continue
		}
		info, err := os.Stat(name)
		if err != nil {
			return 0, err
		}
		size += info.Size()
		known = known && info.Mode().IsRegular()
	}
	if !known || size == 0 {
		return -1, nil
	}
	return size, nil
}

// progress drops the bar's errors: a live log outgrows the size that it was given.
type progress struct {
	bar *progressbar.ProgressBar
}

func (p progress) Write(read []byte) (int, error) {
	_ = p.bar.Add(len(read))
	return len(read), nil
}
