// Package accesslog reads requests from Caddy's JSON access logs, Common and
// Combined Log Format, and plain lists of targets or URLs.
package accesslog

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLine is the length of the longest line that is read.
const MaxLine = 1 << 20

var errTooLong = errors.New("line is over 1 MiB")

// Read calls visit for each line of a log, gzipped or not, that is not blank:
// with its entry, or with the reason why it has none.
func Read(log io.Reader, visit func(line int, entry Entry, err error)) error {
	text, err := unzipped(log)
	if err != nil {
		return describe(err)
	}
	lines := bufio.NewReaderSize(transform.NewReader(text, unicode.BOMOverride(transform.Nop)), MaxLine+len("\r\n"))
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
			return describe(err)
		case tooLong:
			visit(number, Entry{}, errTooLong)
		default:
			// No request holds a raw CR, so one on its own ends a line too.
			for text := range bytes.SplitSeq(line, []byte("\r")) {
				if text = bytes.Trim(text, " \t\n"); len(text) > 0 {
					entry, err := parse(string(text))
					visit(number, entry, err)
				}
			}
		}
	}
	return nil
}

func unzipped(log io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(log, 64<<10)
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		return gzip.NewReader(buffered)
	}
	return buffered, nil
}

func describe(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("truncated gzip: %w", err)
	}
	return err
}
