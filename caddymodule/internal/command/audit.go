package command

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/accesslog"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/audit"
	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/offline"
)

func auditCommand() *cobra.Command {
	var flags judgeFlags
	var failOnRefusal bool
	cmd := &cobra.Command{
		Use:   "audit [--config FILE] [--envfile FILE] [--host HOST] [--json] [--fail-on-refusal] [LOG...]",
		Short: "Counts what would be done to the requests of access logs",
		Long: `Counts what would be done to the requests of access logs.

Reads files, or standard input, gzipped or not: Caddy's JSON access logs, Common
and Combined Log Format, and lists of targets or URLs.`,
		RunE: func(cmd *cobra.Command, files []string) error {
			judge, err := flags.judge()
			if err != nil {
				return err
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
			if err == nil && failOnRefusal && report.Refused > 0 {
				return fmt.Errorf("%d of %d requests would be refused", report.Refused, report.Requests)
			}
			return err
		},
	}
	flags.addTo(cmd)
	cmd.Flags().BoolVar(&failOnRefusal, "fail-on-refusal", false, "exit non-zero if any request would be refused")
	return cmd
}

const stdin = "-"

func auditFiles(cmd *cobra.Command, files []string, judge judge) (audit.Report, error) {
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

	tally := audit.NewTally(printable)
	for _, name := range files {
		log, label := io.NopCloser(cmd.InOrStdin()), "standard input"
		if name != stdin {
			if log, err = os.Open(name); err != nil {
				return audit.Report{}, err
			}
			label = printable(name)
		}
		err := errors.Join(auditLog(io.TeeReader(log, progress{bar}), label, judge, tally), log.Close())
		if err != nil {
			return audit.Report{}, fmt.Errorf("%s: %w", label, err)
		}
	}
	return tally.Report(), nil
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

func auditLog(log io.Reader, label string, judge judge, tally *audit.Tally) error {
	requests, whyNone := 0, "it is empty"
	skipped := false
	err := accesslog.Read(log, func(line int, entry accesslog.Entry, err error) {
		var result offline.Result
		if err == nil {
			result, err = judge(offline.Request{
				Method: entry.Method, Scheme: entry.Scheme, Host: entry.Host, Target: entry.Target,
				Proto: entry.Proto(), Header: entry.Header(), RemoteIP: entry.RemoteIP(), ClientIP: entry.ClientIP(),
			})
		}
		if err == nil {
			requests++
			tally.Add(entry.Target, result.Verdicts)
			return
		}
		tally.Skip(audit.Skip{File: label, Line: line, Reason: err.Error()})
		if !skipped {
			skipped, whyNone = true, fmt.Sprintf("line %d: %v", line, err)
		}
	})
	if err == nil && requests == 0 {
		return errors.New("no readable line: " + whyNone)
	}
	return err
}
