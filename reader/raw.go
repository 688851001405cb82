package reader

import (
	"context"
	"io"

	"github.com/ffkit/ffkit/record"
)

// CopyRaw writes the bytes of the inputs to dst, with no decompression or decoding. It fails if an
// input changes during the read, or if the stage that wrote it failed.
func CopyRaw(ctx context.Context, dst io.Writer, operands []string, options Options) error {
	r, err := newReader(ctx, operands, options)
	if err != nil {
		return err
	}
	defer r.Close()
	for {
		r.closeFile()
		r.current, err = r.openRaw()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		err = r.current.copyRaw(ctx, dst)
		if err != nil {
			return err
		}
	}
}

func (f *file) copyRaw(ctx context.Context, dst io.Writer) error {
	// The last bytes are withheld until they are known not to be the marker of a failed stage.
	const withheld = len(record.TruncationMarker) + len("\r\n")
	var data []byte
	for ctx.Err() == nil {
		var err error
		data, err = f.readAtLeast(data, len(data)+1, record.BlockSize)
		if err != nil {
			return err
		}
		n := max(len(data)-withheld, 0)
		if f.atEOF {
			n = len(data)
		}
		switch {
		case f.atEOF && endsWithMarker(data):
			return f.wrapError(ErrTruncated)
		case f.atEOF && f.snapshot.hasGrown():
			return f.wrapError(errAppended)
		}
		_, err = dst.Write(data[:n])
		if err != nil || f.atEOF {
			return err
		}
		data = data[:copy(data, data[n:])]
	}
	return ctx.Err()
}
