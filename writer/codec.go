package writer

import (
	"cmp"
	"io"

	"github.com/ffkit/ffkit/internal/codec"
	"github.com/ffkit/ffkit/internal/parallel"
	"github.com/ffkit/ffkit/internal/storage"
)

// Each compression thread uses about 2 MiB. defaultCodecThreads fit in a command's 32 MiB together with
// the SFTP windows, so more are used only if Options.Threads requests them.
const (
	defaultCodecThreads = 2
	maxCodecThreads     = 4
)

// IsCompressed reports whether the extension of a target's name selects a codec.
func IsCompressed(name string) bool {
	_, codecs := codec.SplitName(name)
	return len(codecs) > 0
}

// applyCodecs wraps w.to in the encoders of w.codecs.
func (w *Writer) applyCodecs() {
	threads := min(parallel.ResolveThreads(w.options.Threads), maxCodecThreads, cmp.Or(w.options.Threads, defaultCodecThreads))
	// An upload has no memory to spare, so only a local file prefers speed.
	options := codec.WriterOptions{Threads: threads, PreferSpeed: w.pending != nil}
	w.dst = &encodedFile{PendingFile: w.dst, codecs: w.codecs, options: options}
	w.preallocator = nil
}

// An encodedFile encodes what is written to a PendingFile. It allocates its encoders on the first write.
type encodedFile struct {
	storage.PendingFile
	codecs  codec.Stack
	options codec.WriterOptions
	encoder io.WriteCloser
}

func (f *encodedFile) Write(data []byte) (n int, err error) {
	if f.encoder == nil {
		f.encoder, err = f.codecs.NewWriter(f.PendingFile, f.options)
		if err != nil {
			return 0, err
		}
	}
	return f.encoder.Write(data)
}

func (f *encodedFile) Prepare() error {
	if _, err := f.Write(nil); err != nil {
		return err
	}
	if err := f.encoder.Close(); err != nil {
		return err
	}
	f.encoder = nil // frees its buffers, because many finished targets may wait for one commit
	return f.PendingFile.Prepare()
}
