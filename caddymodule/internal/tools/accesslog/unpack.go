package accesslog

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

// unpack returns the content of a file, and the name of its compression, if any.
func unpack(file io.Reader) (content io.ReadCloser, compression string, err error) {
	buffered := bufio.NewReaderSize(file, 64<<10)
	magic, err := buffered.Peek(4)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, "", err
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		content, err = gzip.NewReader(buffered)
		return content, "gzip", err
	case string(magic) == "\x28\xb5\x2f\xfd":
		// The zstd program allows the same window by default.
		decoder, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			return nil, "zstd", err
		}
		return decoder.IOReadCloser(), "zstd", nil
	}
	return io.NopCloser(buffered), "", nil
}

func describe(err error, compression string) error {
	if compression != "" && errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("truncated %s: %w", compression, err)
	}
	return err
}
