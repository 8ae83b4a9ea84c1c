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

// A batch is big enough to be worth handing to another goroutine, and small enough to stay in a core's cache.
const (
	batchBytes = 128 << 10
	batchLines = 512
)

var (
	errTooLong = errors.New("line is over 1 MiB")
	errBinary  = errors.New("not text, and not gzip or zstd of text: unpack or export it first")
)

// Split cuts a log into batches, and calls visit for each in turn. It fails on a file that
// is binary, or whose compression is damaged.
func Split(log io.Reader, visit func(Batch)) error {
	content, compression, err := unpack(log)
	if err == nil {
		defer func() { _ = content.Close() }()
		err = splitText(transform.NewReader(content, unicode.BOMOverride(transform.Nop)), visit)
	}
	return describe(err, compression)
}

// A Batch is some lines of a log, not yet parsed. Several goroutines can each parse one.
type Batch struct {
	text      string
	firstLine int
	inTable   bool
	// endsTooLong means that the line behind text is over MaxLine.
	endsTooLong bool
}

// Parse calls visit for each line that is not blank or a # comment: with its
// entry, or with the reason why it has none.
func (b Batch) Parse(visit func(line int, entry Entry, err error)) {
	number := b.firstLine
	for line := range strings.Lines(b.text) {
		for text := range contentLines(line) {
			entry, err := parse(text, b.inTable)
			visit(number, entry, err)
		}
		number++
	}
	if b.endsTooLong {
		visit(number, Entry{}, errTooLong)
	}
}

func splitText(text io.Reader, visit func(Batch)) error {
	lines := bufio.NewReaderSize(text, MaxLine+len("\r\n"))
	// An error here comes again below, after the lines that precede it.
	head, _ := lines.Peek(headSize)
	if isBinary(head) {
		return errBinary
	}
	batch := Batch{firstLine: 1, inTable: startsTable(head)}
	var gathered []byte
	for number := 1; ; number++ {
		line, isTooLong, err := readLine(lines)
		isLast := errors.Is(err, io.EOF)
		if err != nil && !isLast {
			return err
		}
		gathered = append(gathered, line...)
		isFull := len(gathered) >= batchBytes || number-batch.firstLine+1 == batchLines
		if isFull || isTooLong || isLast {
			batch.text = string(gathered)
			batch.endsTooLong = isTooLong
			visit(batch)
			batch.firstLine = number + 1
			gathered = gathered[:0]
		}
		if isLast {
			return nil
		}
	}
}

// readLine returns no text for a line that is too long.
func readLine(lines *bufio.Reader) (line []byte, isTooLong bool, err error) {
	line, err = lines.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) && len(bytes.TrimRight(line, "\r\n")) <= MaxLine {
		return line, false, err
	}
	for errors.Is(err, bufio.ErrBufferFull) {
		_, err = lines.ReadSlice('\n')
	}
	return nil, true, err
}

func startsTable(head []byte) bool {
	sample := slices.Collect(contentLines(string(head)))
	if len(head) == headSize && len(sample) > 0 {
		sample = sample[:len(sample)-1] // it may be cut short
	}
	return isTable(sample)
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
