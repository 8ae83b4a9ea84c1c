package command

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
)

type conversion func(string) (string, error)

func asLine(convert conversion) conversion {
	return func(s string) (string, error) {
		converted, err := convert(s)
		return converted + "\n", err
	}
}

func withoutLineEnd(s string) string {
	if line, ended := strings.CutSuffix(s, "\n"); ended {
		return strings.TrimSuffix(line, "\r")
	}
	return s
}

func convertAll(cmd *cobra.Command, convert conversion) error {
	input, err := io.ReadAll(cmd.InOrStdin())
	if err != nil {
		return err
	}
	return convertTo(cmd.OutOrStdout(), convert, string(input), "value", 1)
}

// convertEach converts the arguments or, with none, the lines of standard
// input. It stops at the first bad one, having written those before it.
func convertEach(cmd *cobra.Command, args []string, convert conversion) (err error) {
	out := bufio.NewWriter(cmd.OutOrStdout())
	defer func() { err = cmp.Or(err, out.Flush()) }()
	for i := 0; i < len(args) && err == nil; i++ {
		err = convertTo(out, convert, args[i], "argument", i+1)
	}
	if len(args) > 0 {
		return err
	}
	in := bufio.NewReader(flushingReader{cmd.InOrStdin(), out})
	for number := 1; err == nil; number++ {
		var line string
		line, err = in.ReadString('\n')
		if number == 1 {
			line = strings.TrimPrefix(line, "\uFEFF")
		}
		isWhole := err == nil || errors.Is(err, io.EOF)
		if line != "" && isWhole {
			err = cmp.Or(convertTo(out, convert, withoutLineEnd(line), "line", number), err)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func convertTo(out io.Writer, convert conversion, input, unit string, number int) error {
	output, err := convert(input)
	if err != nil {
		return fmt.Errorf("%s %d, %w", unit, number, err)
	}
	_, err = io.WriteString(out, output)
	return err
}

// A flushingReader writes out what is finished before it waits for more input.
type flushingReader struct {
	in  io.Reader
	out *bufio.Writer
}

func (r flushingReader) Read(p []byte) (int, error) {
	if err := r.out.Flush(); err != nil {
		return 0, err
	}
	return r.in.Read(p)
}
