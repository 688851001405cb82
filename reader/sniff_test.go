package reader

import (
	"archive/tar"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/klauspost/compress/zip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/ffkit/ffkit/record"
)

const sampleTable = "id,v\n1,a\n"

// sampleTableBzip2 is sampleTable, compressed by bzip2.
const sampleTableBzip2 = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\xb9\x72\x80\x2d\x00\x00\x03\xd9\x80\x00\x10\x00\x04\x20\x00\x24\x20\x01\x00\x20\x00\x22\x19\x3d\x10\x86\x02\x84\x25\x6f\xc5\xdc\x91\x4e\x14\x24\x2e\x5c\xa0\x0b\x40"

func readContent(t *testing.T, content string, options Options) (string, error) {
	t.Helper()
	options.Stdin = strings.NewReader(content)
	r, err := Open(t.Context(), nil, options)
	if err != nil {
		return "", err
	}
	defer r.Close()
	text := string(r.Table().Header)
	var block record.Block
	for err = r.Next(&block); err == nil; err = r.Next(&block) {
		text += string(block.Data)
	}
	if err == io.EOF {
		err = nil
	}
	return text, err
}

func compressGzip(content string) string {
	var compressed bytes.Buffer
	encoder := gzip.NewWriter(&compressed)
	_, _ = io.WriteString(encoder, content)
	_ = encoder.Close()
	return compressed.String()
}

func encodeText(e encoding.Encoding, text string) string {
	encoded, _ := e.NewEncoder().String(text)
	return encoded
}

// buildSingleMemberZip returns prefix and an archive with one member, whose stored bytes are data and decompress to sampleTable.
func buildSingleMemberZip(t *testing.T, prefix string, header zip.FileHeader, data string) string {
	t.Helper()
	archive := bytes.NewBufferString(prefix)
	writer := zip.NewWriter(archive)
	writer.SetOffset(int64(len(prefix)))
	header.CRC32 = updateChecksum(0, []byte(sampleTable), 0)
	header.UncompressedSize64, header.CompressedSize64 = uint64(len(sampleTable)), uint64(len(data))
	member, err := writer.CreateRaw(&header)
	requireNoError(t, err)
	_, err = io.WriteString(member, data)
	requireNoError(t, err)
	requireNoError(t, writer.Close())
	return archive.String()
}

func TestCompressionVariantsAreRead(t *testing.T) {
	encoder, _ := zstd.NewWriter(nil)
	zstdFrame := string(encoder.EncodeAll([]byte(sampleTable), nil))
	fifo := zip.FileHeader{Name: "-"}
	fifo.SetMode(fs.ModeNamedPipe | 0o600)
	cases := map[string]string{
		"zip from a pipe":    buildSingleMemberZip(t, "", fifo, sampleTable),
		"split zip":          buildSingleMemberZip(t, "PK\x07\x08", zip.FileHeader{Name: "a.csv"}, sampleTable),
		"unsplit zip":        buildSingleMemberZip(t, "PK00", zip.FileHeader{Name: "a.csv"}, sampleTable),
		"bzip2 in zip":       buildSingleMemberZip(t, "", zip.FileHeader{Name: "a.csv", Method: 12}, sampleTableBzip2),
		"zstd in zip":        buildSingleMemberZip(t, "", zip.FileHeader{Name: "a.csv", Method: 93}, zstdFrame),
		"padded gzip member": compressGzip("id,v\n") + compressGzip("1,a\n") + "\x00\x00\x00",
	}
	for _, n := range []int{1, 2, 512, 300_000} {
		cases[fmt.Sprint("gzip padded by ", n)] = compressGzip(sampleTable) + strings.Repeat("\x00", n)
		cases[fmt.Sprint("bzip2 padded by ", n)] = sampleTableBzip2 + strings.Repeat("\x00", n)
	}
	for i := range byte(16) {
		cases[fmt.Sprint("skippable frame ", i)] = string([]byte{0x50 + i}) + "\x2a\x4d\x18\x02\x00\x00\x00ab" + zstdFrame
	}
	for name, content := range cases {
		text, err := readContent(t, content, Options{})
		if text != sampleTable || err != nil {
			t.Errorf("%s: got %q, %v", name, text, err)
		}
	}
}

func TestForeignContentIsRefused(t *testing.T) {
	var tarball bytes.Buffer
	requireNoError(t, tar.NewWriter(&tarball).WriteHeader(&tar.Header{Name: "a.csv"}))
	random := make([]byte, 5000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	var deflated bytes.Buffer
	deflater, _ := flate.NewWriter(&deflated, 1)
	requireNoError(t, deflater.Close())
	littleEndian, bigEndian := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	for _, c := range []struct{ content, expected string }{
		{string(random), "copies any file unchanged"},
		{string(random[:200]), "binary"},
		{strings.Repeat("\x00", 100), "binary"},
		{tarball.String(), "tar archive"},
		{compressGzip(tarball.String()), "tar archive"},
		{compressGzip(compressGzip(sampleTable)), "gzip data inside gzip"},
		{compressGzip(buildSingleMemberZip(t, "", zip.FileHeader{Name: "a.csv"}, sampleTable)), "zip data inside gzip"},
		{compressGzip(sampleTable) + "\x00\x00" + compressGzip("2,b\n"), "zero bytes"},
		{sampleTableBzip2 + "\x00\x00" + sampleTableBzip2, "zero bytes"},
		{buildSingleMemberZip(t, "", zip.FileHeader{Name: "a.csv", Method: 9}, deflated.String()), "Deflate64"},
		{buildSingleMemberZip(t, "", zip.FileHeader{Name: ".a.csv"}, sampleTable), "only dot files"},
		{"\x04\x22\x4d\x18\x64\x40\xa7" + sampleTable, "lz4"},
		{"7z\xbc\xaf\x27\x1c\x00\x04", "7z"},
		{"Rar!\x1a\x07\x01\x00", "rar"},
		{"PAR1\x15\x04\x15\x10", "Parquet"},
		{"Obj\x01\x04\x14avro.codec\x08null\x00\n", "Avro"},
		{"ORC\x0a\x06\x00\x00", "ORC"},
		{"SQLite format 3\x00\x10\x00", "SQLite"},
		{"%PDF-1.7\n1 0 obj\n", "PDF"},
		{"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "xls"},
		{"\x8c\x0d\x04\x09\x03\x02" + string(random[:40]), "OpenPGP"},
		{"\x85\x01\x0c\x03" + string(random[:400]), "OpenPGP"},
		{"-----BEGIN PGP MESSAGE-----\n\nabc\n", "OpenPGP"},
		{"{\"a\":1,\"b\":2}\n{\"a\":3,\"b\":4}\n", "is JSON Lines"},
		{"[1,2]\n[3,4]\n", "is JSON Lines"},
		{"[\n {\"a\": 1},\n {\"a\": 2}\n]\n", "is JSON"},
		{"[" + strings.Repeat(`{"a":1},`, 5000) + "1]", "is JSON"},
		{"\xef\xbb\xbf{\"a\": [1, 2]}", "is JSON"},
		{"<?xml version=\"1.0\"?>\n<a/>\n", "XML"},
		{"<rows>\n<row id=\"1\"/>\n</rows>\n", "XML"},
		{"<rows>\n" + strings.Repeat("<row><a>1</a></row>\n", 5000) + "</rows>\n", "XML"},
		{encodeText(littleEndian, sampleTable), "Schema.Encoding = utf-16le"},
		{encodeText(bigEndian, sampleTable), "Schema.Encoding = utf-16be"},
		{encodeText(littleEndian, "название,город\nмолоток,Москва\nотвёртка,Казань\n"), "Schema.Encoding = utf-16le"},
		{encodeText(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), sampleTable), "utf-32le"},
		{encodeText(utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), sampleTable), "utf-32le"},
		{encodeText(utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), sampleTable), "utf-32be"},
		{encodeText(charmap.CodePage037, sampleTable), "Schema.Encoding = IBM037"},
	} {
		_, err := readContent(t, c.content, Options{})
		if !strings.Contains(fmt.Sprint(err), c.expected) {
			t.Errorf("%.40q: got error %v, expected %q", c.content, err, c.expected)
		}
	}
}

func TestTextIsNotRefused(t *testing.T) {
	lines := Options{Hints: record.Hints{Lines: true}}
	for content, options := range map[string]Options{
		"[INFO] started\n[WARN] slow\n":          {},
		"[2027-01-04 10:00] started\n":           {},
		"[1] first\n[2] second\n":                {},
		"[section]\nkey=1\n":                     {},
		"{name} is a placeholder\n":              {},
		"<alice> hello\n<bob> <b>hi</b>\n":       {},
		"<13>Jan 4 host message\n":               {},
		"<b>x</b>,n\n<i>y</i>,2\n":               {},
		"ORCID,name\n1,a\n":                      {},
		"PAR1,PAR2\n1,2\n":                       {},
		"name,n\nJos\xe9,1\n\xc5se,2\n":          {},
		"name,n\na\x00b,1\n":                     {},
		"\x1b[31mred\x1b[0m\n":                   {},
		"{\"a\":1,\"b\":2}\n":                    lines,
		"<?xml version=\"1.0\"?>\n":              lines,
		"\x02\x03\x04\x05\xff\n":                 lines,
		"{\"a\":1,\"b\":2}\n{\"a\":3,\"b\":4}\n": {JSONLinesAsText: true},
	} {
		text, err := readContent(t, content, options)
		if text != content || err != nil {
			t.Errorf("%q: got %q, %v", content, text, err)
		}
	}
}
