package reader_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/ffkit/ffkit/internal/storage"
	"github.com/ffkit/ffkit/reader"
)

// A stubServer returns ErrNotExist from Stat, but blocks until barrierSize calls have been made.
type stubServer struct {
	storage.Remote
	barrierSize int64
	statCount   atomic.Int64
	barrier     chan struct{}
}

func (*stubServer) Handles(name string) (string, bool) { return name, strings.Contains(name, "://") }

func (s *stubServer) Stat(ctx context.Context, _ string) (fs.FileInfo, error) {
	if s.statCount.Add(1) == s.barrierSize {
		close(s.barrier)
	}
	select {
	case <-s.barrier:
	case <-ctx.Done():
	}
	return nil, fs.ErrNotExist
}

func (*stubServer) List(context.Context, string, func(string) bool, storage.ListFlags) (infos []fs.FileInfo, err error) {
	files := fstest.MapFS{"1": {Data: []byte("x\n")}, "2": {Data: []byte("x\n")}}
	for name := range files {
		info, _ := files.Stat(name) // it exists
		infos = append(infos, info)
	}
	return infos, nil
}

func (*stubServer) Open(context.Context, string) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader("x\n")), nil
}

func TestRemoteEntriesAreCheckedConcurrentlyAndFailInOrder(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	server := &stubServer{barrierSize: 16, barrier: make(chan struct{})}
	list := []byte("# first\n")
	for i := range 1000 {
		list = fmt.Appendf(list, "ftp://h/%d\n", i)
	}
	_, err := reader.Open(ctx, nil, reader.Options{Lists: reader.Indirect, Stdin: strings.NewReader(string(list)), Remote: server})
	if err == nil || !strings.HasPrefix(err.Error(), "standard input:2: ") || server.statCount.Load() != 16 {
		t.Errorf("after %d checks: %v; expected 16, and an error in line 2", server.statCount.Load(), err)
	}
}

func TestRemoteGlobDoesNotStatMatches(t *testing.T) {
	server := &stubServer{barrierSize: 1, barrier: make(chan struct{})}
	r, err := reader.Open(t.Context(), []string{"ftp://h/*"}, reader.Options{Remote: server})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if _, total := r.Progress(); total != 4 || server.statCount.Load() != 1 {
		t.Errorf("%d bytes after %d checks, expected 4 after the one of the pattern itself", total, server.statCount.Load())
	}
}
