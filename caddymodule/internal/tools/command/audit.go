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
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/audit"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
)

func auditCommand() *cobra.Command {
	var flags judgeFlags
	var failOnRefusal bool
	cmd := &cobra.Command{
		Use:   "audit [--config FILE] [--envfile FILE] [--host HOST] [--json] [--fail-on-refusal] [LOG...]",
		Short: "Counts what would be done to the requests of access logs, and shows who got past a rule",
		Long: "Counts what would be done to the requests of access logs, and shows who got past a rule.\n\n" +
			"Reads files, or standard input: " + accesslog.Formats + ".",
		RunE: func(cmd *cobra.Command, files []string) error {
			judge, err := flags.judge(flags.loadEnforcing)
			if err != nil {
				return err
			}
			if failOnRefusal && !slices.ContainsFunc(judge.config.Sites, func(s *offline.Site) bool { return s.Normalizes }) {
				return fmt.Errorf("%s: no site uses normalize_url, so --fail-on-refusal would check nothing", printable(flags.config))
			}
			report, err := auditFiles(cmd, files, judge)
			if err != nil {
				return err
			}
			if flags.json {
				err = jsonLines(cmd.OutOrStdout()).Encode(report)
			} else {
				_, err = io.WriteString(cmd.OutOrStdout(), reportText(&report))
			}
			if err == nil && failOnRefusal {
				return refusalsIn(&report)
			}
			return err
		},
	}
	flags.addTo(cmd)
	cmd.Flags().BoolVar(&failOnRefusal, "fail-on-refusal", false, "exit non-zero if any request would be refused, or any line is skipped")
	return cmd
}

// refusalsIn also fails on a skipped line, whose request may be one that would be refused.
func refusalsIn(r *audit.Report) error {
	switch {
	case r.Refused > 0:
		return fmt.Errorf("%d of %d requests would be refused", r.Refused, r.Requests)
	case r.Skipped > 0:
		first := r.FirstSkipped[0]
		return fmt.Errorf("%d of %d lines were skipped, starting with %s:%d: %s", r.Skipped, r.Skipped+r.Requests, first.File, first.Line, first.Reason)
	}
	return nil
}

const stdin = "-"

func auditFiles(cmd *cobra.Command, files []string, judge *judge) (audit.Report, error) {
	if len(files) == 0 {
		files = []string{stdin}
	}
	size, err := totalSize(files)
	if err != nil {
		return audit.Report{}, err
	}
	bar := progressbar.NewOptions64(size,
		progressbar.OptionSetWriter(cmd.ErrOrStderr()), progressbar.OptionSetVisibility(isTerminal(cmd.ErrOrStderr())),
		progressbar.OptionShowBytes(true), progressbar.OptionThrottle(200*time.Millisecond), progressbar.OptionClearOnFinish(),
		progressbar.OptionSetSpinnerChangeInterval(0))
	defer func() { _ = bar.Finish() }()

	replayer := replayer{judge: judge, tally: audit.NewTally(printable)}
	for _, name := range files {
		log, label := io.NopCloser(cmd.InOrStdin()), "standard input"
		if name != stdin {
			if log, err = os.Open(name); err != nil {
				return audit.Report{}, err
			}
			label = name
		}
		err := errors.Join(replayer.replayLog(io.TeeReader(log, progress{bar}), label), log.Close())
		if err != nil {
			return audit.Report{}, fmt.Errorf("%s: %w", printable(label), err)
		}
	}
	return replayer.tally.Report(), nil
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
		size, known = size+info.Size(), known && info.Mode().IsRegular()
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
