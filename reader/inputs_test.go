package reader_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/record"
)

// Each file reuses the previous file's buffer, and a short file takes a single read.
func TestFilesOfAnySizeAreConcatenated(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(rt *rapid.T) {
		var names []string
		expected := "id,v\n"
		for i := range rapid.IntRange(2, 5).Draw(rt, "files") {
			row := fmt.Sprintf("%d,%s\n", i, strings.Repeat("x", i+1))
			size := rapid.SampledFrom([]int{0, 200, record.SampleSize - 10}).Draw(rt, "size") + rapid.IntRange(0, 20).Draw(rt, "more")
			body := strings.Repeat(row, 1+size/len(row))
			data := []byte(rapid.SampledFrom([]string{"", "\ufeff"}).Draw(rt, "byte order mark") + "id,v\n" + body)
			if rapid.IntRange(0, 3).Draw(rt, "compressed if 3") == 3 {
				var compressed bytes.Buffer
				w, _ := gzip.NewWriterLevel(&compressed, gzip.NoCompression)
				_, _ = w.Write(data)
				_ = w.Close()
				data = compressed.Bytes()
			}
			names, expected = append(names, filepath.Join(dir, fmt.Sprint(i, ".csv"))), expected+body
			if err := os.WriteFile(names[i], data, 0o666); err != nil {
				rt.Fatal(err)
			}
		}
		if actual, err := copyTo(t, dir+"/-", names, nil); actual != expected || err != nil {
			rt.Fatalf("got %d bytes and %v, expected %d", len(actual), err, len(expected))
		}
	})
}

func TestLargeGlobPreservesOrder(t *testing.T) {
	dir, expected := t.TempDir(), "id,v\n"
	for i := range 600 {
		row := fmt.Sprintf("%d,a\n", i)
		expected += row
		if err := os.WriteFile(fmt.Sprintf("%s/%03d.csv", dir, i), []byte("id,v\n"+row), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if actual, err := copyTo(t, dir+"/-", []string{dir + "/*.csv"}, nil); actual != expected || err != nil {
		t.Errorf("got %q and %v", actual, err)
	}
}
