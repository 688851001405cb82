package reader

import (
	"cmp"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/klauspost/compress/zip"
	"github.com/klauspost/compress/zstd"

	"github.com/ffkit/ffkit/internal/codec"
	"github.com/ffkit/ffkit/internal/tempfile"
	"github.com/ffkit/ffkit/record"
)

const zipMethodBzip2 = 12

// unsupportedZipMethods names the compression methods of APPNOTE.TXT that have no decompressor here.
var unsupportedZipMethods = map[uint16]string{1: "Shrink", 6: "Implode", 9: "Deflate64", 14: "LZMA", 95: "xz", 98: "PPMd"}

// registerZipMethods adds bzip2 and zstd to the archive's Store and Deflate.
func registerZipMethods(archive *zip.Reader) {
	archive.RegisterDecompressor(zipMethodBzip2, func(r io.Reader) io.ReadCloser { return io.NopCloser(bzip2.NewReader(r)) })
	decompressZstd := zstd.ZipDecompressor(zstd.WithDecoderMaxWindow(codec.MaxZstdWindow))
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, decompressZstd)
	archive.RegisterDecompressor(zstd.ZipMethodPKWare, decompressZstd)
}

func newZipMethodError(name string, method uint16) error {
	return &record.Error{
		File:  name,
		Cause: fmt.Sprintf("is compressed with %s (zip method %d), which ffkit does not read", cmp.Or(unsupportedZipMethods[method], "an unknown method"), method),
		Hint:  "extract it first with unzip or 7z x",
	}
}

// selectMembers returns the data members of the archive f. It skips directories and the metadata of
// macOS silently, and dot files and symbolic links with a notice.
func (f *file) selectMembers(all []*zip.File) (members []*zip.File, err error) {
	var skipped []string
	for _, member := range all {
		base := path.Base(member.Name)
		switch {
		case member.UncompressedSize64 == 0 && member.Mode().IsDir():
		case strings.HasPrefix(member.Name, "__MACOSX/") || strings.HasPrefix(base, "._") || base == ".DS_Store":
		case strings.HasPrefix(base, ".") || member.Mode()&fs.ModeSymlink != 0:
			if member.UncompressedSize64 > 0 {
				skipped = append(skipped, member.Name)
			}
		default:
			members = append(members, member)
		}
	}
	if len(skipped) > 0 && len(members) == 0 {
		return nil, &record.Error{File: f.name, Cause: fmt.Sprintf("has only dot files or symbolic links, such as %q", skipped[0]), Hint: "extract it first with unzip"}
	}
	if len(skipped) > 0 && f.options.Notice != nil {
		f.options.Notice(fmt.Sprintf("%s: skipped the members %q, which are dot files or symbolic links", f.name, skipped))
	}
	return members, nil
}

// An archive is a zip file, whose members are read as separate inputs.
type archive struct {
	file     *file
	tempFile *tempfile.File
	members  []*zip.File
}

func openArchive(f *file) (_ *archive, err error) {
	a := &archive{file: f}
	var content *io.SectionReader
	if f.plainFile != nil {
		content = io.NewSectionReader(f.snapshot, f.offset, f.size-f.offset)
	} else if content, err = a.copyToTempFile(); err != nil {
		a.tempFile.Close()
		return nil, err
	}
	index, err := zip.NewReader(content, content.Size())
	if err != nil {
		a.tempFile.Close()
		return nil, f.wrapError(err)
	}
	for _, member := range index.File {
		if member.Name == "[Content_Types].xml" || member.Name == "META-INF/manifest.xml" {
			err = &record.Error{File: f.name, Cause: "is a spreadsheet or document, not a flat file", Hint: "save it as CSV"}
		} else if member.Flags&1 != 0 {
			err = &record.Error{File: f.name, Cause: "is encrypted", Hint: "unpack it first with unzip"}
		}
	}
	if err == nil {
		registerZipMethods(index)
		a.members, err = f.selectMembers(index.File)
	}
	if err != nil {
		a.tempFile.Close()
		return nil, err
	}
	return a, nil
}

// copyToTempFile copies the archive to a temporary file, because its central directory is at the end.
func (a *archive) copyToTempFile() (_ *io.SectionReader, err error) {
	f := a.file
	if a.tempFile, err = tempfile.New(f.options.WorkDir); err != nil {
		return nil, err
	}
	for {
		if _, err := a.tempFile.Write(f.pending); err != nil || f.atEOF {
			return io.NewSectionReader(a.tempFile, 0, a.tempFile.Size()), err
		}
		if f.pending, err = f.readAtLeast(f.pending[:0], 1, record.BlockSize); err != nil {
			return nil, err
		}
	}
}

func (a *archive) openNextMember(r *Reader) (*file, error) {
	member := a.members[0]
	a.members = a.members[1:]
	f := r.newFile(a.file.name + "/" + member.Name)
	content, err := member.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return nil, newZipMethodError(f.name, member.Method)
	} else if err != nil {
		return nil, a.file.wrapError(err)
	}
	f.stream, f.closers = content, []io.Closer{content}
	return f, nil
}

func (a *archive) close() {
	if a != nil {
		a.file.close()
		a.tempFile.Close()
	}
}
