package codec

import (
	"errors"
	"fmt"
)

// The causes of an [Error], for [errors.Is].
var (
	ErrMalformedEscape = errors.New("% is not followed by two hex digits")
	ErrInvalidText     = errors.New("invalid text")
	ErrUnmappable      = errors.New("unmappable character")
)

// An Error says what is wrong with an input, and where. The zero value has no
// cause, and no function returns it.
type Error struct {
	Offset int   // in bytes from the start of the input, counted from 0
	Err    error // is or wraps ErrMalformedEscape, ErrInvalidText or ErrUnmappable
}

func (e *Error) Error() string {
	return fmt.Sprintf("offset %d: %v", e.Offset, e.Err)
}

func (e *Error) Unwrap() error {
	return e.Err
}

// mapOffset turns an error about a derived string into one about the caller's input.
func mapOffset(err error, offsetInInput func(int) int) error {
	if e, ok := errors.AsType[*Error](err); ok {
		return &Error{Offset: offsetInInput(e.Offset), Err: e.Err}
	}
	return err
}

// addOffset turns an error about input[start:] into one about input.
func addOffset(err error, start int) error {
	return mapOffset(err, func(offset int) int { return start + offset })
}
