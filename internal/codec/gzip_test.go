package codec

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"slices"
	"testing"
)

func TestGzipOutputIsValidAndIndependentOfThreadCount(t *testing.T) {
	var text []byte
	for i := 0; len(text) < 5*blockSize+7; i++ {
		text = fmt.Appendf(text, "%d,name-%x\n", i, i*i%977)
	}
	for _, size := range []int{0, 1, blockSize - 1, blockSize, blockSize + 1, 2 * blockSize, len(text)} {
		var outputs [3]bytes.Buffer
		for i := range outputs {
			w, err := gzipCodec{}.NewWriter(&outputs[i], WriterOptions{Threads: i + 1})
			for chunk := range slices.Chunk(text[:size], 1000<<(5*i)) {
				if err == nil {
					_, err = w.Write(chunk)
				}
			}
			if err != nil || w.Close() != nil || !bytes.Equal(outputs[i].Bytes(), outputs[0].Bytes()) {
				t.Fatalf("%d bytes on %d threads: output differs from that of one thread, or error: %v", size, i+1, err)
			}
		}
		r, err := gzip.NewReader(&outputs[0])
		if err != nil {
			t.Fatal(err)
		}
		if actual, err := io.ReadAll(r); err != nil || !bytes.Equal(actual, text[:size]) {
			t.Errorf("decoded %d bytes, expected %d: %v", len(actual), size, err)
		}
	}
}
