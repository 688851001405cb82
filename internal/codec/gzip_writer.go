package codec

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
)

const (
	// gzipHeader has no file name and no timestamp, so the output is reproducible.
	gzipHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"
	// deflateWindowSize is the maximum distance of a back-reference.
	deflateWindowSize = 32 << 10
)

// A gzipWriter writes one gzip member from blocks that are deflated concurrently, each with the end of
// the previous block as its dictionary. Workers take blocks round-robin and reuse their buffers, so
// memory is constant and the output does not depend on the number of workers.
type gzipWriter struct {
	dst       io.Writer
	workers   []gzipWorker
	current   int // index of the worker whose block is being filled
	crc, size uint32
}

type gzipWorker struct {
	dictionary, block []byte
	deflater          *flate.Writer
	running           sync.WaitGroup
	output            bytes.Buffer
	err               error
}

func (gzipCodec) NewWriter(dst io.Writer, options WriterOptions) (io.WriteCloser, error) {
	w := &gzipWriter{dst: dst, workers: make([]gzipWorker, options.Threads)}
	w.workers[0].output.WriteString(gzipHeader)
	return w, nil
}

func (w *gzipWriter) Write(data []byte) (int, error) {
	w.crc = crc32.Update(w.crc, crc32.IEEETable, data)
	w.size += uint32(len(data))
	for remaining := data; len(remaining) > 0; {
		worker := &w.workers[w.current]
		n := min(len(remaining), blockSize-len(worker.block))
		worker.block = append(worker.block, remaining[:n]...)
		remaining = remaining[n:]
		if len(worker.block) < blockSize {
			break
		}
		worker.running.Go(func() { worker.err = worker.deflateBlock((*flate.Writer).Flush) })
		next, err := w.flushNextWorker()
		if err != nil {
			return 0, err
		}
		next.dictionary = append(next.dictionary[:0], worker.block[blockSize-deflateWindowSize:]...)
		next.block = next.block[:0]
	}
	return len(data), nil
}

// flushNextWorker waits for the worker with the oldest block, writes its output and makes it current.
func (w *gzipWriter) flushNextWorker() (*gzipWorker, error) {
	w.current = (w.current + 1) % len(w.workers)
	worker := &w.workers[w.current]
	worker.running.Wait()
	if worker.err == nil {
		_, worker.err = worker.output.WriteTo(w.dst)
	}
	return worker, worker.err
}

// deflateBlock compresses w.block into w.output. flush must align the output to a byte boundary.
func (w *gzipWorker) deflateBlock(flush func(*flate.Writer) error) (err error) {
	if w.deflater == nil {
		w.deflater, err = flate.NewWriter(nil, flate.DefaultCompression)
		if err != nil {
			return err
		}
	}
	w.deflater.ResetDict(&w.output, w.dictionary)
	_, err = w.deflater.Write(w.block)
	return cmp.Or(err, flush(w.deflater))
}

func (w *gzipWriter) Close() error {
	last := &w.workers[w.current]
	last.err = cmp.Or(last.err, last.deflateBlock((*flate.Writer).Close))
	last.output.Write(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, w.crc), w.size))
	for range w.workers {
		if _, err := w.flushNextWorker(); err != nil {
			return err
		}
	}
	return nil
}
