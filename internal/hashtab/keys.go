package hashtab

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/ffkit/ffkit/internal/sortkey"
)

// Keys is a batch of keys in the table's encoding: a 4-byte length, the key, and zero padding to a
// multiple of 8 bytes. The padding lets keys be hashed and compared a word at a time.
type Keys struct {
	data   []byte
	starts []uint32 // the offset of each key in data, followed by len(data)
	hashes []uint32
}

const lengthSize = 4

func alignToWord(n int) int { return (n + 7) &^ 7 }

// Reset empties the batch and keeps its memory.
func (k *Keys) Reset() {
	k.data, k.starts, k.hashes = k.data[:0], append(k.starts[:0], 0), k.hashes[:0]
}

// Len returns the number of keys.
func (k *Keys) Len() int { return max(len(k.starts)-1, 0) }

// Size returns the total size of the encoded keys in bytes.
func (k *Keys) Size() int { return len(k.data) }

// BeginKey returns a slice to which the caller appends the next key before passing it to EndKey.
func (k *Keys) BeginKey() []byte { return binary.LittleEndian.AppendUint32(k.data, 0) }

// EndKey adds a key. data is the result of BeginKey with the key appended.
func (k *Keys) EndKey(data []byte) {
	start := len(k.data)
	binary.LittleEndian.PutUint32(data[start:], uint32(len(data)-start-lengthSize))
	k.data = binary.LittleEndian.AppendUint64(data, 0)[:alignToWord(len(data))]
	k.starts = append(k.starts, uint32(len(k.data)))
}

// Append adds a copy of key to the batch.
func (k *Keys) Append(key []byte) { k.EndKey(sortkey.AppendShort(k.BeginKey(), key)) }

// AppendRows appends the keys of rows [from, to) of the encoder's block and returns to. If a key cannot
// be encoded, it returns that row's index and the error.
func (k *Keys) AppendRows(encoder *sortkey.Encoder, from, to int) (int, error) {
	wordKey, useFastPath := encoder.NewShortTextEncoder()
	k.data, k.starts = slices.Grow(k.data, maxUnrolledSize*(to-from)), slices.Grow(k.starts, to-from)
	for row := from; row < to; row++ {
		if useFastPath {
			if low, high, n := wordKey.Encode(row); n > 0 {
				offset := len(k.data)
				k.data = slices.Grow(k.data, 24)[:offset+alignToWord(lengthSize+n)]
				words := k.data[offset : offset+24]
				binary.LittleEndian.PutUint64(words, uint64(n)|low<<32)
				binary.LittleEndian.PutUint64(words[8:], low>>32|high<<32)
				binary.LittleEndian.PutUint64(words[16:], high>>32)
				k.starts = append(k.starts, uint32(len(k.data)))
				continue
			}
			useFastPath = false // after one miss, the fast path is unlikely to apply to later rows
		}
		data, err := encoder.Append(k.BeginKey(), row)
		if err != nil {
			return row, err
		}
		k.EndKey(data)
	}
	return to, nil
}

// Truncate keeps the first n keys. The discarded keys must not have been hashed.
func (k *Keys) Truncate(n int) { k.data, k.starts = k.data[:k.starts[n]], k.starts[:n+1] }

// Key returns key i.
func (k *Keys) Key(i int) []byte { return decodeKey(k.data[k.starts[i]:]) }

func decodeKey(encodedKey []byte) []byte {
	return encodedKey[lengthSize:][:binary.LittleEndian.Uint32(encodedKey)]
}

func (k *Keys) encodedKey(i int) []byte { return k.data[k.starts[i]:k.starts[i+1]] }

// A Seed selects a hash function. It is random, so that input cannot be crafted to cause collisions.
type Seed struct {
	start   uint64
	factors [5]uint64
}

// NewSeed returns a random seed.
func NewSeed() Seed {
	seed := Seed{start: rand.Uint64()}
	for i := range seed.factors {
		seed.factors[i] = rand.Uint64()
	}
	return seed
}

// Hash hashes the keys that were added since the previous call.
func (k *Keys) Hash(seed Seed) {
	from := len(k.hashes)
	k.hashes = slices.Grow(k.hashes, k.Len()-from)[:k.Len()]
	for i := from; i < len(k.hashes); i++ {
		encodedKey := k.encodedKey(i)
		n := len(encodedKey)
		h := seed.start + uint64(n)
		if n <= 16 {
			h = mixWords(h^loadWord(encodedKey), seed.factors[0]^loadWord(encodedKey[n-8:]))
		} else {
			for ; n > maxUnrolledSize; encodedKey, n = encodedKey[16:], n-16 {
				h = mixWords(h^loadWord(encodedKey), seed.factors[0]^loadWord(encodedKey[8:]))
			}
			a, b, c := splitThirds(encodedKey, n)
			h = mixWords(h^loadWord(a[:]), seed.factors[0]^loadWord(a[8:])) ^ mixWords(seed.factors[1]^loadWord(b[:]), seed.factors[2]^loadWord(b[8:])) ^
				mixWords(seed.factors[3]^loadWord(c[:]), seed.factors[4]^loadWord(c[8:]))
		}
		k.hashes[i] = uint32(mixWords(h, 0xd6e8feb86659fd93) >> 32)
	}
}

// maxUnrolledSize is the largest encoded key that is hashed and compared without a loop, whose exit
// branch would be mispredicted.
const maxUnrolledSize = 48

// splitThirds returns three overlapping 16-byte chunks that cover data[:n], for 16 <= n <= maxUnrolledSize.
func splitThirds(data []byte, n int) (a, b, c *[16]byte) {
	return (*[16]byte)(data), (*[16]byte)(data[n>>1-8:]), (*[16]byte)(data[n-16:])
}

func loadWord(data []byte) uint64 { return binary.LittleEndian.Uint64(data) }

func mixWords(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}

// hasKey reports whether entry starts with encodedKey. It may read maxUnrolledSize bytes of a shorter entry.
func hasKey(encodedKey, entry []byte) bool {
	n := len(encodedKey)
	switch {
	case n <= 16:
		return (loadWord(encodedKey)^loadWord(entry))|(loadWord(encodedKey[n-8:])^loadWord(entry[n-8:])) == 0
	case n > maxUnrolledSize:
		return loadWord(encodedKey) == loadWord(entry) && bytes.Equal(encodedKey, entry[:n])
	}
	a, b, c := splitThirds(encodedKey, n)
	x, y, z := splitThirds(entry, n)
	return computeDiffBits(a, x)|computeDiffBits(b, y)|computeDiffBits(c, z) == 0
}

func computeDiffBits(a, b *[16]byte) uint64 {
	return (loadWord(a[:]) ^ loadWord(b[:])) | (loadWord(a[8:]) ^ loadWord(b[8:]))
}

// HashAt returns the hash of key i.
func (k *Keys) HashAt(i int) uint32 { return k.hashes[i] }

// EqualsPrevious reports whether key i equals key i-1. Both must have been hashed.
func (k *Keys) EqualsPrevious(i int) bool {
	return k.hashes[i] == k.hashes[i-1] && len(k.encodedKey(i)) == len(k.encodedKey(i-1)) && hasKey(k.encodedKey(i), k.encodedKey(i-1))
}
