package reader

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync/atomic"

	"github.com/ffkit/ffkit/internal/charset"
	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/pipemeta"
	"github.com/ffkit/ffkit/record"
)

// openNext opens the next input or archive member as UTF-8 text, or returns io.EOF.
func (r *Reader) openNext() (*file, error) {
	f, err := r.openDecompressed()
	if err != nil {
		return nil, err
	}
	err = f.openCharsetDecoder(r.options.JSONLinesAsText && len(r.inputs) == 1 && r.archive == nil)
	if err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (r *Reader) newFile(name string) *file {
	return &file{name: name, options: &r.options, charset: r.options.charset, hasNEL: new(atomic.Bool), line: 1, readSize: r.options.blockSize}
}

// openRaw opens the next input or archive member with no decompression or decoding, or returns io.EOF.
func (r *Reader) openRaw() (*file, error) {
	if r.archive != nil && len(r.archive.members) > 0 {
		return r.archive.openNextMember(r)
	}
	r.archive.close()
	r.archive = nil
	if r.openedCount == len(r.inputs) {
		return nil, io.EOF
	}
	in := r.inputs[r.openedCount]
	f := r.newFile(in.name)
	f.pending, r.spareBuffer = r.spareBuffer, nil
	r.openedCount++
	var stream io.Reader
	switch content := r.takePrefetched(); {
	case content != nil:
		stream = bytes.NewReader(content)
	case in.spooled != nil:
		stream = io.NewSectionReader(in.spooled, 0, in.size)
	case in.isRemote:
		remote, err := r.remotePrefetcher.openInput(r, r.openedCount-1)
		if err != nil {
			return nil, err
		}
		stream = remote
		f.closers = []io.Closer{remote}
		f.isRemote = true
	case in.path != "":
		local, err := in.openLocal()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", in.name, fileutil.GetCause(err))
		}
		stream, f.closers = local, []io.Closer{local}
	case r.options.Stdin != nil:
		stream = r.options.Stdin
	default:
		stream = os.Stdin
	}
	if local, ok := stream.(*os.File); ok {
		info, err := f.inspectFileType(local)
		if f.plainFile != nil && in.path == "" && os.SameFile(info, r.options.Output) {
			return nil, newInputIsOutputError(in.name)
		}
		if f.plainFile != nil && in.path == "" {
			err = r.registerLiteralInput("", info)
		}
		if f.plainFile != nil && err == nil {
			f.snapshot, err = newSnapshot(local, f.offset, in)
		}
		if err != nil {
			f.close()
			return nil, f.wrapError(err)
		}
		if f.snapshot != nil {
			stream, f.size = f.snapshot, f.snapshot.size
		}
	}
	f.stream = countingReader{stream, &r.getRoot().bytesRead}
	return f, nil
}

// takePrefetched returns the content of the input that is being opened, or nil if it was not prefetched.
func (r *Reader) takePrefetched() []byte {
	if r.options.isPartitioned {
		return nil
	}
	return r.localPrefetcher.takeContent(r.inputs, r.openedCount-1)
}

func (in input) openLocal() (*os.File, error) {
	if in.size >= 0 {
		return fileutil.OpenNonblocking(in.path, os.O_RDONLY) // saves the four fcntl calls of os.Open
	}
	return os.Open(in.path)
}

// inspectFileType sets f.pipe or f.plainFile according to the type of local.
func (f *file) inspectFileType(local *os.File) (fs.FileInfo, error) {
	info, err := local.Stat()
	switch {
	case err != nil:
	case info.Mode()&fs.ModeNamedPipe != 0:
		f.pipe = local
		pipemeta.GrowPipeBuffer(local)
	case info.Mode().IsRegular():
		// Standard input may have been read in part by an earlier command.
		if f.offset, err = local.Seek(0, io.SeekCurrent); err == nil {
			f.plainFile, f.size = local, info.Size()
		}
	}
	return info, err
}

// openCharsetDecoder makes f.stream return UTF-8 with no byte order mark. It returns an error for
// content that is not a flat file; allowJSONLines is as for checkText.
func (f *file) openCharsetDecoder(allowJSONLines bool) error {
	if err := f.checkBytes(); err != nil {
		return err
	}
	hasUTF16BOM := bytes.HasPrefix(f.pending, []byte("\xff\xfe")) || bytes.HasPrefix(f.pending, []byte("\xfe\xff"))
	switch {
	case bytes.HasPrefix(f.pending, []byte("\xef\xbb\xbf")):
		f.pending = f.pending[len(utf8BOM):]
		f.offset += int64(len(utf8BOM))
		f.charset = charset.Charset{}
	case hasUTF16BOM && !f.charset.IsUTF16():
		f.charset = charset.Charset{}
		fallthrough
	case f.charset.NeedsTranscoding():
		hasNEL := f.hasNEL
		if f.options.isFixedLength() {
			hasNEL = nil
		}
		f.stream = f.charset.NewDecodingReader(f.takeBufferedStream(), hasNEL)
	}
	return f.checkText(allowJSONLines)
}

// ReadHead returns the file extensions of content's codecs, such as ".gz", or "" if it has none, and its
// first n decoded bytes.
func ReadHead(name string, content *io.SectionReader, n int) (extension string, head []byte, err error) {
	f := &file{name: name, stream: io.NewSectionReader(content, 0, content.Size())}
	defer f.close()
	isZip, err := f.openCodecs()
	if err == nil {
		err = f.peek(n)
	}
	extension = f.codecs.Extension()
	if isZip {
		extension = ".zip" + extension
	}
	return extension, f.pending[:min(n, len(f.pending))], err
}

// ReadTail returns the decompressed size of content and its last n bytes. Compressed content is read in full.
func ReadTail(name string, content *io.SectionReader, n int) (size int64, tail []byte, err error) {
	f := &file{name: name, stream: io.NewSectionReader(content, 0, content.Size())}
	defer f.close()
	if _, err := f.openCodecs(); err != nil {
		return 0, nil, err
	}
	if f.compression == "" {
		size = max(content.Size()-int64(n), 0)
		f.stream, f.pending, f.atEOF = io.NewSectionReader(content, size, int64(n)), nil, false
	}
	for !f.atEOF && err == nil {
		previousLength := len(tail)
		tail, err = f.readAtLeast(tail, previousLength+record.SampleSize, previousLength+record.SampleSize)
		size += int64(len(tail) - previousLength)
		tail = append(tail[:0], tail[max(len(tail)-n, 0):]...)
	}
	return size, tail, err
}

// takeStream returns a reader of all unconsumed bytes, for a decoder, and clears f's buffer.
func (f *file) takeStream() io.Reader {
	var stream io.Reader = bytes.NewReader(slices.Clone(f.pending))
	if !f.atEOF {
		stream = io.MultiReader(stream, f.stream)
	}
	f.pending = f.pending[:0]
	f.atEOF = false
	f.plainFile = nil
	return stream
}

func (f *file) close() {
	for _, c := range slices.Backward(f.closers) {
		_ = c.Close() // a failed read has been reported by Read
	}
	f.closers = nil
	f.releaseBuffers()
}

type countingReader struct {
	io.Reader
	total *atomic.Int64
}

func (c countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.total.Add(int64(n))
	return n, err
}

// openDecompressed is openNext without charset decoding.
func (r *Reader) openDecompressed() (*file, error) {
	for {
		f, err := r.openRaw()
		if err != nil {
			return nil, err
		}
		isZip, err := f.openCodecs()
		switch {
		case err == nil && !isZip:
			return f, nil
		case err == nil && r.archive != nil:
			err = &record.Error{File: f.name, Cause: "is a zip archive inside another", Hint: "unpack the outer one first"}
		case err == nil:
			r.archive, err = openArchive(f)
		}
		if err != nil {
			f.close()
			return nil, err
		}
	}
}
