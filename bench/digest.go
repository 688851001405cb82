package main

import (
	"bufio"
	"encoding/csv"
	"errors"
	"hash/maphash"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
)

// A digest is a hash of an output's records that does not depend on their quoting.
type digest struct {
	recordCount   int
	orderedHash   uint64 // of the records, in order
	unorderedHash uint64 // of the records, in any order
	keyHash       uint64 // of the tie column, in order
}

var hashSeed = maphash.MakeSeed()

// digestDirectory returns the digest of the files under dir, in lexical order.
func digestDirectory(dir string, j job, hasHeader bool) (d digest, err error) {
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return d.addFile(path, j, hasHeader)
	})
	return d, err
}

func (d *digest) addFile(path string, j job, hasHeader bool) (err error) {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	in := bufio.NewReaderSize(f, 1<<20)
	if hasHeader && !j.isPlainLines {
		if _, err := in.ReadString('\n'); err != nil && err != io.EOF {
			return err
		}
	}
	start, _ := f.Seek(0, io.SeekCurrent)
	start -= int64(in.Buffered())
	var content maphash.Hash
	content.SetSeed(hashSeed)
	if _, err := in.WriteTo(&content); err != nil {
		return err
	}
	key := digestCacheKey{*d, content.Sum64(), j.tieColumn, j.isPlainLines}
	if after, ok := digestCache[key]; ok {
		*d = after
		return nil
	}
	in.Reset(io.NewSectionReader(f, start, math.MaxInt64-start))
	if j.isPlainLines {
		err = d.addLines(in)
	} else {
		err = d.addRecords(in, j.tieColumn)
	}
	digestCache[key] = *d
	return err
}

// A digestCacheKey identifies the addition of one file to a digest. Most outputs are identical to an
// earlier one, and parsing them again would take longer than the benchmark.
type digestCacheKey struct {
	before       digest
	contentHash  uint64
	tieColumn    int
	isPlainLines bool
}

var digestCache = map[digestCacheKey]digest{}

func (d *digest) addRecords(in io.Reader, tieColumn int) error {
	r := csv.NewReader(in)
	r.ReuseRecord = true
	for {
		fields, err := r.Read()
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		d.addRecord(fields, tieColumn)
	}
}

// addLines adds each line, including its terminator, as a record of one field.
func (d *digest) addLines(in *bufio.Reader) error {
	for {
		line, err := in.ReadString('\n')
		if line != "" {
			d.addRecord([]string{line}, 0)
		}
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (d *digest) addRecord(fields []string, tieColumn int) {
	const multiplier = 0x9e3779b97f4a7c15
	var sum uint64
	for i, field := range fields {
		h := maphash.String(hashSeed, field)
		sum = (sum ^ h) * multiplier
		if i+1 == tieColumn {
			d.keyHash = d.keyHash*multiplier + h
		}
	}
	d.recordCount++
	d.orderedHash = d.orderedHash*multiplier + sum
	d.unorderedHash += sum
}

func (d digest) matches(other digest, isUnordered bool) bool {
	if isUnordered {
		other.orderedHash = d.orderedHash
	}
	return d == other && d.recordCount > 0
}
