package codec

import (
	"bufio"
	"errors"
)

var errDataAfterPadding = errors.New("data follows a run of zero bytes")

// skipPadding consumes the zero bytes that tape and block-oriented transfers add after the last member
// of a file. It returns io.EOF if only zero bytes remain, and nil if another member follows.
func skipPadding(src *bufio.Reader) error {
	for isPadded := false; ; isPadded = true {
		c, err := src.ReadByte()
		switch {
		case err != nil:
			return err
		case c != 0 && isPadded:
			return errDataAfterPadding
		case c != 0:
			return src.UnreadByte()
		}
	}
}
