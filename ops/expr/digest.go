package expr

import (
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"hash/crc32"

	"github.com/ffkit/ffkit/record"
)

func appendMD5(dst, text []byte) []byte {
	sum := md5.Sum(text) //nolint:gosec // implements the MD5 function
	return hex.AppendEncode(dst, sum[:])
}

func appendSHA256(dst, text []byte) []byte {
	sum := sha256.Sum256(text)
	return hex.AppendEncode(dst, sum[:])
}

func buildCRC32(c *call) term {
	return c.newIntegerTerm(apply(c.frame, c.bindTextArg(0), func(text []byte) (int, bool) { return int(crc32.ChecksumIEEE(text)), true }))
}

func appendBase64(dst, text []byte) []byte { return base64.StdEncoding.AppendEncode(dst, text) }

func buildDecodeBase64(c *call) term {
	f := c.frame
	return newTextTerm(apply(f, c.bindTextArg(0), func(text []byte) ([]byte, bool) {
		dst, err := base64.StdEncoding.AppendDecode(f.arena, text)
		if err != nil {
			return nil, f.failRow(func() (string, string) { return record.QuoteExcerpt(text) + " is not Base64", "" })
		}
		return f.commitText(dst)
	}))
}
