package command

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec"
	"github.com/caddynormalizeurl/caddy-normalize-url/codec/charset"
)

// A dialect has a charset if it works on text even when none is asked for.
type dialect struct {
	encoding *codec.Encoding
	charset  codec.Charset
}

var dialects = map[string]dialect{
	"component":      {encoding: codec.Component},
	"host":           {encoding: codec.Host},
	"userinfo":       {encoding: codec.Userinfo},
	"path-segment":   {encoding: codec.PathSegment},
	"path":           {encoding: codec.Path},
	"query":          {encoding: codec.Query},
	"query-param":    {encoding: codec.QueryParam},
	"fragment":       {encoding: codec.Fragment},
	"uri":            {codec.URI.Bytes(), codec.UTF8},
	"uri-component":  {codec.URIComponent.Bytes(), codec.UTF8},
	"form":           {encoding: codec.Form},
	"form-percent20": {encoding: codec.FormPercent20},
	"html-form":      {encoding: codec.HTMLForm},
	"java":           {encoding: codec.Java},
}

func dialectNames() string {
	return strings.Join(slices.Sorted(maps.Keys(dialects)), ", ")
}

func (d dialect) encode(s string) (string, error) {
	if d.charset == nil {
		return d.encoding.Encode(s), nil
	}
	return d.encoding.In(d.charset).Encode(s)
}

func (d dialect) decode(s string) (string, error) {
	if d.charset == nil {
		return d.encoding.Decode(s)
	}
	return d.encoding.In(d.charset).Decode(s)
}

type codecFlags struct {
	as, charset     string
	binary, lenient bool
}

func (f *codecFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.as, "as", "component", "the encoding: "+dialectNames())
	cmd.Flags().StringVar(&f.charset, "charset", "", "the charset of the escaped bytes, such as gbk or shift_jis")
	cmd.Flags().BoolVar(&f.binary, "binary", false, "take all of standard input as one value")
}

func (f *codecFlags) dialect(args []string) (d dialect, err error) {
	d, known := dialects[f.as]
	switch {
	case !known:
		return d, fmt.Errorf("--as: unknown encoding %q; valid ones are %s", f.as, dialectNames())
	case f.binary && len(args) > 0:
		return d, errors.New("--binary reads standard input, and takes no arguments")
	case f.charset != "":
		d.charset, err = charset.Lookup(f.charset)
	}
	if f.lenient {
		d.encoding = d.encoding.Lenient()
	}
	return d, err
}

func encodeCommand() *cobra.Command {
	var flags codecFlags
	cmd := &cobra.Command{
		Use:   "encode [--as NAME] [--charset NAME] [--binary] [TEXT...]",
		Short: "Percent-encodes each argument, or each line of standard input",
		RunE: func(cmd *cobra.Command, args []string) error {
			d, err := flags.dialect(args)
			switch {
			case err != nil:
				return err
			case flags.binary:
				return convertAll(cmd, asLine(d.encode))
			}
			return convertEach(cmd, args, asLine(d.encode))
		},
	}
	flags.addTo(cmd)
	return cmd
}

func decodeCommand() *cobra.Command {
	var flags codecFlags
	cmd := &cobra.Command{
		Use:   "decode [--as NAME] [--charset NAME] [--binary] [--lenient] [TEXT...]",
		Short: "Percent-decodes each argument, or each line of standard input",
		RunE: func(cmd *cobra.Command, args []string) error {
			d, err := flags.dialect(args)
			if err != nil {
				return err
			}
			toTerminal := isTerminal(cmd.OutOrStdout())
			decode := func(s string) (string, error) {
				text, err := d.decode(s)
				switch {
				case toTerminal:
					return printable(text), err
				case !flags.binary && len(args) != 1 && strings.Contains(text, "\n"):
					// Every later result would stand on the wrong line.
					offset := strings.Index(strings.NewReplacer("%0a", "\n", "%0A", "\n").Replace(s), "\n")
					return "", &codec.Error{Offset: max(offset, 0), Err: errLineFeed}
				}
				return text, err
			}
			if flags.binary {
				return convertAll(cmd, func(s string) (string, error) { return decode(withoutLineEnd(s)) })
			}
			return convertEach(cmd, args, asLine(decode))
		},
	}
	flags.addTo(cmd)
	cmd.Flags().BoolVar(&flags.lenient, "lenient", false, "keep a % that starts no escape, as browsers do")
	return cmd
}

var errLineFeed = errors.New("a line feed does not fit on one line; decode this value alone, or with --binary")
