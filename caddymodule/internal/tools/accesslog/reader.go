// Package accesslog reads requests from access logs and from lists of targets.
// It guesses nothing: a line that is not certainly in one of the [Formats]
// yields a reason instead of a request.
package accesslog

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLine is the length of the longest line that is read.
const MaxLine = 1 << 20

// headSize is how much of a file decides what kind of file it is.
const headSize = 64 << 10

var (
	errTooLong = errors.New("line is over 1 MiB")
	errBinary  = errors.New("not text, and not gzip or zstd of text: unpack or export it first")
)

// Read calls visit for each line of a log that is not blank or a # comment:
// with its entry, or with the reason why it has none. It fails on a file that
// is binary, or whose compression is damaged.
func Read(log io.Reader, visit func(line int, entry Entry, err error)) error {
	content, compression, err := unpack(log)
	if err == nil {
		defer func() { _ = content.Close() }()
		err = readText(transform.NewReader(content, unicode.BOMOverride(transform.Nop)), visit)
	}
	return describe(err, compression)
}

func readText(text io.Reader, visit func(line int, entry Entry, err error)) error {
	lines := bufio.NewReaderSize(text, MaxLine+len("\r\n"))
	// An error here comes again below, after the lines that precede it.
	head, _ := lines.Peek(headSize)
	if isBinary(head) {
		return errBinary
	}
	sample := slices.Collect(contentLines(string(head)))
	if len(head) == headSize && len(sample) > 0 {
		sample = sample[:len(sample)-1] // it may be cut short
	}
	inTable := isTable(sample)

	var err error
	for number := 1; err == nil; number++ {
		var line []byte
		line, err = lines.ReadSlice('\n')
		tooLong := len(bytes.TrimRight(line, "\r\n")) > MaxLine
		for errors.Is(err, bufio.ErrBufferFull) {
			tooLong = true
			_, err = lines.ReadSlice('\n')
		}
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case tooLong:
			visit(number, Entry{}, errTooLong)
		default:
			for text := range contentLines(string(line)) {
				entry, err := parse(text, inTable)
				visit(number, entry, err)
			}
		}
	}
	return nil
}

// isBinary looks for a NUL, as grep does. A log that was truncated while its
// writer had it open starts with a run of them, and is text all the same.
func isBinary(head []byte) bool {
	return bytes.Contains(bytes.TrimLeft(head[:min(len(head), 512)], "\x00"), []byte{0})
}

// contentLines yields the trimmed lines of text, but for blank ones and comments.
func contentLines(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.Lines(text) {
			// No request holds a raw CR, so one on its own ends a line too.
			for line := range strings.SplitSeq(line, "\r") {
				// Files that were joined with cat have byte order marks within.
				line = strings.Trim(strings.TrimPrefix(line, "\uFEFF"), " \t\n")
				if line != "" && line[0] != '#' && !yield(line) {
					return
				}
			}
		}
	}
}
