package cli

import (
	"context"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/ffkit/ffkit/ftp"
	"github.com/ffkit/ffkit/internal/storage"
	"github.com/ffkit/ffkit/internal/storage/local"
)

// lazyRemote implements [storage.Remote] with one shared client, which it creates on first use.
type lazyRemote struct {
	options           ftp.Options
	onFirstUse        func()   // may be nil
	commandLineValues []string // the operands and the flag values

	mu            sync.Mutex
	listedServers []string // the servers that local file lists name
	client        *ftp.Client
}

// Remote returns the backend for URLs, as the flags and the command line's URLs configure it.
func (s *Session) Remote() storage.Remote { return &s.remote }

// RemoteFor is Remote for URLs that come from a file. $FF_PASSWORD is used if the URLs of the first call all name one server.
func (s *Session) RemoteFor(urls []string) storage.Remote {
	s.remote.addListedServers(urls)
	return &s.remote
}

// getStorage returns the backend for both paths and URLs.
func (s *Session) getStorage() storage.Router { return local.NewRouter(&s.remote) }

func (r *lazyRemote) getClient() *ftp.Client {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.client == nil {
		// One password must not be sent to several servers, nor to a server that only a list names
		// when the command line names another.
		servers := addServers(nil, r.commandLineValues)
		if len(servers) == 0 {
			servers = r.listedServers
		}
		if len(servers) == 1 {
			r.options.Password, r.options.PasswordServer = os.Getenv("FF_PASSWORD"), servers[0]
		}
		if r.onFirstUse != nil {
			r.onFirstUse()
		}
		r.client = ftp.NewClient(r.options)
	}
	return r.client
}

// addServers appends the distinct servers of the URLs in names. It stops once there are two.
func addServers(servers, names []string) []string {
	for _, name := range names {
		if len(servers) > 1 || !ftp.IsURL(name) {
			continue
		}
		if server, err := ftp.Server(name); err == nil && !slices.Contains(servers, server) {
			servers = append(servers, server)
		}
	}
	return servers
}

func (r *lazyRemote) addListedServers(entries []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.listedServers = addServers(r.listedServers, entries)
}

func (r *lazyRemote) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.client != nil {
		_ = r.client.Close() // the result of every transfer has been checked
	}
}

func (r *lazyRemote) Handles(name string) (string, bool) { return ftp.Handles(name) }

func (r *lazyRemote) Stat(ctx context.Context, url string) (fs.FileInfo, error) {
	return r.getClient().Stat(ctx, url)
}

func (r *lazyRemote) List(ctx context.Context, url string, match func(string) bool, flags storage.ListFlags) ([]fs.FileInfo, error) {
	return r.getClient().List(ctx, url, match, flags)
}

func (r *lazyRemote) CreateNew(ctx context.Context, url string, model fs.FileInfo) (storage.PendingFile, error) {
	return r.getClient().CreateNew(ctx, url, model)
}

func (r *lazyRemote) Rename(ctx context.Context, from, to string) error {
	return r.getClient().Rename(ctx, from, to)
}

func (r *lazyRemote) Open(ctx context.Context, url string) (io.ReadCloser, error) {
	return r.getClient().Open(ctx, url)
}

func (r *lazyRemote) Resolve(list, entry string) (string, error) {
	return r.getClient().Resolve(list, entry)
}

func (r *lazyRemote) Canonical(url string) string { return ftp.Canonical(url) }

// Create ignores the cancellation of ctx, so that only Abort aborts an upload. A signal waits for publishing
// to finish before it discards, whereas cancellation could stop it with only some targets renamed.
func (r *lazyRemote) Create(ctx context.Context, url string) (storage.PendingFile, error) {
	return r.getClient().Create(context.WithoutCancel(ctx), url)
}

// RemoteOptions returns the connection options from the flags.
func (s *Session) RemoteOptions() ftp.Options { return s.flags.remote }

// Remove implements [writer.RemoteRemover].
func (r *lazyRemote) Remove(ctx context.Context, url string) error {
	return r.getClient().Remove(ctx, url)
}

// IsURL reports whether name is remote.
func (s *Session) IsURL(name string) bool {
	_, ok := s.remote.Handles(name)
	return ok
}
