package appendfile

import (
	"fmt"
	"hash/crc32"
	"io"
)

// A Digest is a streaming checksum: a byte count and two CRC-32s, which are computed at memory bandwidth.
type Digest struct {
	size             uint64
	ieee, castagnoli uint32
}

// Add updates the digest with data.
func (other *Digest) Add(data []byte) {
	other.size += uint64(len(data))
	other.ieee = crc32.Update(other.ieee, crc32.IEEETable, data)
	other.castagnoli = crc32.Update(other.castagnoli, crc32.MakeTable(crc32.Castagnoli), data)
}

func (other *Digest) String() string {
	return fmt.Sprintf("%d %08x %08x", other.size, other.ieee, other.castagnoli)
}

func computeDigest(content io.Reader) (string, error) {
	var digest Digest
	buffer := make([]byte, copyChunkSize)
	for {
		n, err := content.Read(buffer)
		digest.Add(buffer[:n])
		if err == io.EOF {
			return digest.String(), nil
		} else if err != nil {
			return "", err
		}
	}
}
