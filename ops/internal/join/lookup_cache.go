package join

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"

	"github.com/ffkit/ffkit/internal/atomicfile"
	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/ops/internal/spill"
)

// A cache file consists of: a line with its kind and format version; a SHA-256 digest of the stamp and the
// definition; the tree's row count, size, root offset and root size in eight bytes each; a CRC-32 of all of
// those; and the tree.
const (
	cacheKind             = "ffkit lookup-cache "
	cacheVersion          = 1
	cacheHeaderFieldsSize = sha256.Size + 4*8 + 4
)

// A CacheFile stores the tree of a lookup between runs. ops.LookupCache documents its fields.
type CacheFile struct {
	Path   string
	Stamp  string
	Access *fileutil.AccessLimit

	file    *os.File
	pending *atomicfile.PendingFile
}

func (c *CacheFile) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cache file %s: %w", c.Path, fileutil.GetCause(err))
}

func (c *CacheFile) newDamagedError() error {
	return fmt.Errorf("cache file %s is damaged, or is not a lookup cache\nhint: name another file or, if it was a cache, remove it so that the next run builds it again", c.Path)
}

func (c *CacheFile) computeDigest(definition string) []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %s", c.Stamp, definition))
	return sum[:]
}

// loadTree returns the stored tree, or nil if there is none for c.Stamp and definition.
func (c *CacheFile) loadTree(definition string, x *indexer) (_ *boundTree, err error) {
	c.file, err = os.Open(c.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, c.wrapError(err)
	}
	header := make([]byte, 32+cacheHeaderFieldsSize)
	n, err := c.file.ReadAt(header, 0)
	size, seekErr := c.file.Seek(0, io.SeekEnd)
	if err == io.EOF {
		err = nil
	}
	if err = cmp.Or(err, seekErr); err != nil || n == 0 {
		return nil, c.wrapError(err)
	}
	var version int
	line, fields, _ := bytes.Cut(header[:n], []byte{'\n'})
	_, _ = fmt.Sscanf(string(line), cacheKind+"%d", &version)
	if version > cacheVersion {
		return nil, fmt.Errorf("cache file %s has format %d, which a later release of ffkit wrote\nhint: upgrade ffkit, or remove the file", c.Path, version)
	}
	end := len(line) + 1 + cacheHeaderFieldsSize
	if version == 0 || end > n || crc32.ChecksumIEEE(header[:end-4]) != binary.BigEndian.Uint32(header[end-4:]) {
		return nil, c.newDamagedError()
	}
	getWord := func(i int) int64 { return int64(binary.BigEndian.Uint64(fields[sha256.Size+8*i:])) }
	tree := &boundTree{bounds: x.bounds, rowCount: getWord(0), size: getWord(1), root: spill.Span{Offset: getWord(2), Size: getWord(3)}, damagedErr: c.newDamagedError()}
	if size != int64(end)+tree.size || tree.rowCount < 0 || tree.rowCount > tree.size || tree.rowCount > 0 && !isValidNodeSpan(tree.root, tree.size) {
		return nil, c.newDamagedError()
	}
	if !bytes.Equal(fields[:sha256.Size], c.computeDigest(definition)) {
		return nil, nil
	}
	tree.reader = io.NewSectionReader(c.file, int64(end), tree.size)
	tree.initNodeCache(x.CacheSize / 2)
	return tree, nil
}

// saveTree writes a new file, which Commit publishes.
func (c *CacheFile) saveTree(definition string, tree *boundTree) (err error) {
	header := append(fmt.Appendf(nil, "%s%d\n", cacheKind, cacheVersion), c.computeDigest(definition)...)
	for _, word := range []int64{tree.rowCount, tree.size, tree.root.Offset, tree.root.Size} {
		header = binary.BigEndian.AppendUint64(header, uint64(word))
	}
	header = binary.BigEndian.AppendUint32(header, crc32.ChecksumIEEE(header))
	c.pending, err = atomicfile.Create(c.Path)
	if err == nil {
		c.pending.Access = c.Access
		_, err = io.Copy(c.pending, io.MultiReader(bytes.NewReader(header), io.NewSectionReader(tree.reader, 0, tree.size)))
	}
	if err == nil {
		err = c.pending.Prepare()
	}
	return c.wrapError(err)
}

// Commit replaces the file, if the run built a new tree.
func (c *CacheFile) Commit() error {
	if c.pending == nil {
		return nil
	}
	return c.wrapError(c.pending.Commit())
}

// Close discards any uncommitted file.
func (c *CacheFile) Close() {
	if c.pending != nil {
		c.pending.Abort()
	}
	_ = c.file.Close() // it was only read
}
