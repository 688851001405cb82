package charset_test

import (
	"bytes"
	"hash/crc32"
	"io"
	"testing"

	"github.com/ffkit/ffkit/internal/charset"
)

// Each checksum is the CRC-32 of the bytes 0 to 255 after iconv -f NAME -t UTF-8.
func TestEBCDICPagesMatchIconv(t *testing.T) {
	allBytes := make([]byte, 256)
	for i := range allBytes {
		allBytes[i] = byte(i)
	}
	for name, expected := range map[string]uint32{
		"IBM273":  0xe3333c5c,
		"IBM277":  0xd680f0e5,
		"IBM278":  0xf66528c4,
		"IBM280":  0xd3d55e1b,
		"IBM284":  0x0b2a8680,
		"IBM285":  0x730956e1,
		"IBM297":  0xc22f9158,
		"IBM500":  0xd8852226,
		"IBM871":  0xaba638db,
		"IBM1140": 0xbbb446f1,
		"IBM1141": 0x55317121,
		"IBM1142": 0xa5525d96,
		"IBM1143": 0xcaa166b4,
		"IBM1144": 0x39d66172,
		"IBM1145": 0x551dba3f,
		"IBM1146": 0x32975a7e,
		"IBM1147": 0x369b38e1,
		"IBM1148": 0x41f555f5,
		"IBM1149": 0x92432742,
	} {
		encoding, err := charset.Lookup(name)
		if err != nil {
			t.Fatal(err)
		}
		text, err := io.ReadAll(encoding.NewDecodingReader(bytes.NewReader(allBytes), nil))
		if err != nil || crc32.ChecksumIEEE(text) != expected {
			t.Errorf("%s: decoded as %q, %v", name, text, err)
		}
		encoded, err := encoding.Encode(text)
		if err != nil || !bytes.Equal(encoded, allBytes) {
			t.Errorf("%s: encoded as %q, %v", name, encoded, err)
		}
	}
}
