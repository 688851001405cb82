// Package pipemeta passes metadata between the stages of a shell pipeline, in the mode bits of the pipe.
// Both ends of an anonymous pipe share one inode, so the bits are visible to the next stage even after
// the writer has been killed. The list of source files travels in a file that is named after that inode. The package also has the Linux-only pipe optimizations.
package pipemeta

import (
	"io/fs"
	"os"
)

// The assignment of the mode bits.
const (
	incompleteBit   = fs.ModeSticky // the writer has not finished
	noHeaderBit     = fs.ModeSetuid
	quotedHeaderBit = fs.ModeSetgid
	layoutBits      = 0o111 // execute bits, which have no effect on a pipe
	// These bits grant no access: only a process that may ptrace this one can open its anonymous pipes.
	headerOriginBits, headerOriginShift = 0o006, 1
	firstWriterBit, laterWriterBit      = 0o040, 0o020
)

// getPipeMode returns the mode of f if it is an anonymous pipe. The mode of a named FIFO belongs to its owner and is never used.
func getPipeMode(f *os.File) (fs.FileMode, bool) {
	info, err := f.Stat()
	if err != nil || info.Mode()&fs.ModeNamedPipe == 0 || !isAnonymousPipe(f) {
		return 0, false
	}
	return info.Mode(), true
}

// MarkIncomplete marks the stream on pipe f as incomplete, and returns a function that clears the mark.
// An existing mark means that an earlier writer failed, and is never cleared.
func MarkIncomplete(f *os.File) (markComplete func()) {
	if mode, ok := getPipeMode(f); !ok || mode&incompleteBit != 0 || f.Chmod(mode|incompleteBit) != nil {
		return func() {}
	}
	return func() {
		if mode, ok := getPipeMode(f); ok {
			_ = f.Chmod(mode &^ incompleteBit) // on failure the reader reports a truncated stream, which is safe
		}
	}
}

// IsIncomplete reports whether f is a pipe whose writer has not finished. At EOF, that means that the
// stream is truncated.
func IsIncomplete(f *os.File) bool {
	mode, _ := getPipeMode(f)
	return mode&incompleteBit != 0
}

// Metadata describes the properties of a stream that the next stage could not detect from its bytes.
type Metadata struct {
	Layout       int // a code from 1 to 7 that writer and reader define; 0 if there is no metadata
	NoHeader     bool
	QuotedHeader bool // the header was quoted only for transport through the pipe
	Header       HeaderOrigin
}

// A HeaderOrigin is the source of the column names in a stream's header.
type HeaderOrigin uint8

// The header origins.
const (
	RealHeader HeaderOrigin = iota
	GeneratedHeader
	GuessedHeader // the source's first row, which may be a data row
	ReportedGuess // like GuessedHeader, and a warning has been printed
)

// RegisterWriter records on f, if it is a pipe, that an ffkit stage is about to write a stream to it.
func RegisterWriter(f *os.File) {
	mode, ok := getPipeMode(f)
	if !ok {
		return
	}
	if mode&firstWriterBit != 0 {
		mode |= laterWriterBit
	}
	_ = f.Chmod(mode | firstWriterBit) // on failure the reader validates the rows again
}

// HasSingleWriter reports whether exactly one ffkit stage has written to the pipe f so far.
func HasSingleWriter(f *os.File) bool {
	mode, _ := getPipeMode(f)
	return mode&(firstWriterBit|laterWriterBit) == firstWriterBit
}

// SetMetadata stores metadata on f, if f is an anonymous pipe.
func SetMetadata(f *os.File, metadata Metadata) {
	mode, ok := getPipeMode(f)
	if !ok {
		return
	}
	mode = mode&^(layoutBits|noHeaderBit|quotedHeaderBit|headerOriginBits) | fs.FileMode(metadata.Header)<<headerOriginShift | fs.FileMode(metadata.Layout&1|metadata.Layout&2<<2|metadata.Layout&4<<4)
	if metadata.NoHeader {
		mode |= noHeaderBit
	}
	if metadata.QuotedHeader {
		mode |= quotedHeaderBit
	}
	_ = f.Chmod(mode) // on failure the next stage detects the layout, as for any other writer
}

// GetMetadata returns the metadata of f. It is valid after the first byte has been read.
func GetMetadata(f *os.File) Metadata {
	mode, _ := getPipeMode(f)
	return Metadata{
		Layout:       int(mode&1 | mode>>2&2 | mode>>4&4),
		NoHeader:     mode&noHeaderBit != 0,
		QuotedHeader: mode&quotedHeaderBit != 0,
		Header:       HeaderOrigin(mode & headerOriginBits >> headerOriginShift),
	}
}

// MaxPipeSize is the largest pipe buffer that Linux grants without privilege.
const MaxPipeSize = 1 << 20
