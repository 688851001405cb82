package reader_test

import (
	"archive/zip"
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/writer"
)

const plainText = "id,v\n1,a\n2,b\n"

// bzip2Hex is plainText compressed with bzip2, for which Go has no encoder.
const bzip2Hex = "425a6839314159265359a3c8a97f000005d98000100004300034200100200031064c40d03090a29a0c4ccf177245385090a3c8a97f"

func copyTo(t *testing.T, target string, operands []string, stdin []byte) (string, error) {
	r, err := reader.Open(t.Context(), operands, reader.Options{Stdin: bytes.NewReader(stdin), WorkDir: filepath.Dir(target)})
	if err != nil {
		return "", err
	}
	defer r.Close()
	var out strings.Builder
	name := target
	if filepath.Base(target) == "-" {
		name = "-"
	}
	w, err := writer.Create(t.Context(), name, writer.Options{Stdout: &out, AllowEmpty: true})
	if err != nil {
		return "", err
	}
	defer w.Discard()
	if _, err = (ops.Copy{}).Run(t.Context(), r, w); err == nil {
		err = writer.Commit(w)
	}
	return out.String(), err
}

func buildZipArchive(t *testing.T, namesAndTexts ...string) []byte {
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	for member := range slices.Chunk(namesAndTexts, 2) {
		to, err := w.Create(member[0])
		if err == nil {
			_, err = io.WriteString(to, member[1])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

// buildArchives returns plainText in every compression format, by extension.
func buildArchives(t *testing.T) map[string][]byte {
	all := map[string][]byte{
		".zip": buildZipArchive(t, "dir/", "", "dir/1.csv", "\ufeffid,v\n1,a\n", "__MACOSX/x", "junk", ".DS_Store", "junk", "empty", "", "2.csv", "v;id\nb;2\n"),
	}
	all[".bz2"], _ = hex.DecodeString(bzip2Hex)
	for _, ext := range []string{".gz", ".zst", ".s2"} {
		name := filepath.Join(t.TempDir(), "a"+ext)
		_, err := copyTo(t, name, nil, []byte(plainText))
		data, readErr := os.ReadFile(name)
		all[ext] = data
		if err != nil || readErr != nil {
			t.Fatal(errors.Join(err, readErr))
		}
	}
	return all
}

func decompressFile(t *testing.T, name string, data []byte) (string, error) {
	if err := os.WriteFile(name, data, 0o666); err != nil {
		t.Fatal(err)
	}
	return copyTo(t, filepath.Join(filepath.Dir(name), "-"), []string{name}, nil)
}

func TestCompressionIsDetectedByMagicBytes(t *testing.T) {
	dir := t.TempDir()
	for ext, data := range buildArchives(t) {
		if actual, err := decompressFile(t, dir+"/feed.dat", data); actual != plainText || err != nil {
			t.Errorf("%s from a file: %q, %v", ext, actual, err)
		}
		if actual, err := copyTo(t, dir+"/-", nil, data); actual != plainText || err != nil {
			t.Errorf("%s from a stream: %q, %v", ext, actual, err)
		}
		if ext != ".zip" {
			if actual, err := decompressFile(t, dir+"/feed.dat", slices.Concat(data, data)); actual != plainText+strings.SplitN(plainText, "\n", 2)[1] || err != nil {
				t.Errorf("%s concatenated: %q, %v", ext, actual, err)
			}
		}
	}
}

func TestArchiveTruncatedAtAnyByteFails(t *testing.T) {
	dir := t.TempDir()
	for ext, data := range buildArchives(t) {
		memberSize := len(data)
		if ext != ".zip" {
			data = slices.Concat(data, data)
		}
		var acceptedLengths []int
		for n := range data {
			if _, err := decompressFile(t, dir+"/feed"+ext, data[:n]); err == nil && n != memberSize {
				acceptedLengths = append(acceptedLengths, n)
			}
		}
		var expected []int
		if ext == ".s2" {
			// The format has no end marker, so truncation between chunks is undetectable.
			const identifier = 10
			expected = []int{identifier, memberSize + identifier}
		}
		if !slices.Equal(acceptedLengths, expected) {
			t.Errorf("%s with members of %d bytes gave no error when truncated to %v", ext, memberSize, acceptedLengths)
		}
	}
}

func TestOversizedZstdWindowIsRejected(t *testing.T) {
	const magic, lastRawBlock = "\x28\xb5\x2f\xfd", "\x69\x00\x00" + plainText
	for name, c := range map[string]struct {
		header     string
		isAccepted bool
	}{
		"128 MiB":                {"\x00\x88", true},
		"144 MiB":                {"\x00\x89", false},
		"one segment of 256 MiB": {"\xa0\x00\x00\x00\x10", false},
	} {
		actual, err := decompressFile(t, t.TempDir()+"/feed.zst", []byte(magic+c.header+lastRawBlock))
		if c.isAccepted && actual != plainText || !c.isAccepted && (err == nil || !strings.Contains(err.Error(), "limit of 128 MiB")) {
			t.Errorf("%s: got %q and %v", name, actual, err)
		}
	}
}
