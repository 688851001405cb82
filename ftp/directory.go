package ftp

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	jftp "github.com/jlaffaye/ftp"
	"golang.org/x/sync/errgroup"

	"github.com/ffkit/ffkit/internal/storage"
)

// List describes the entries of the directory at url whose names match, in no order. With no flags it
// returns regular files, without symbolic links where the server reveals them. A file that cannot be
// described is then listed as empty, so that only the use of that file fails.
func (c *Client) List(ctx context.Context, url string, match func(name string) bool, flags storage.ListFlags) ([]fs.FileInfo, error) {
	followLinks, includeHidden := flags&storage.FollowLinks != 0, flags&storage.IncludeHidden != 0
	return runOnServer(c, url, func(r *remote, loc parsedURL) ([]fs.FileInfo, error) {
		directory := path.Clean(loc.path)
		var entries []fileInfo
		err := r.retry(ctx, func() (err error) {
			entries, err = r.list(ctx, directory, includeHidden)
			isPath := func(e fileInfo) bool { return strings.ContainsAny(e.name, "/\x00") }
			if i := slices.IndexFunc(entries, isPath); i >= 0 && followLinks {
				return fmt.Errorf("the listing of %s contains %q, which is not a name in that directory", directory, entries[i].name)
			}
			entries = slices.DeleteFunc(entries, func(e fileInfo) bool {
				return e.name == "" || e.name == "." || e.name == ".." || e.name[0] == '.' && !includeHidden || isPath(e) || !match(e.name)
			})
			if server, isFTP := r.protocol.(*ftpServer); isFTP && !followLinks && len(entries) > 0 && err == nil {
				entries, err = server.excludeLinks(ctx, directory, entries)
			}
			return err
		})
		if err == nil {
			err = r.statEntries(ctx, directory, entries, followLinks)
		}
		if err != nil {
			return nil, err
		}
		var infos []fs.FileInfo
		for _, e := range entries {
			if followLinks && e.mode.IsRegular() {
				r.cacheStat(path.Join(directory, e.name), statCacheEntry{e, time.Now()})
			}
			if e.mode.IsRegular() || followLinks && e.IsDir() {
				infos = append(infos, e)
			}
		}
		return infos, nil
	})
}

// statEntries calls stat, concurrently, for each of entries whose type the listing does not give.
func (r *remote) statEntries(ctx context.Context, directory string, entries []fileInfo, followLinks bool) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxConcurrentRequests)
	for i, entry := range entries {
		if entry.mode&fs.ModeIrregular == 0 && (!followLinks || entry.mode&fs.ModeSymlink == 0) {
			continue
		}
		group.Go(func() error {
			name := path.Join(directory, entry.name)
			info, err := r.statWithRetry(ctx, name)
			switch {
			case err == nil:
			case followLinks:
				// Skipping the entry would lose data silently, so this must not match fs.ErrNotExist.
				return fmt.Errorf("%s is listed, but: %s", name, err.Error())
			case errors.Is(err, fs.ErrNotExist):
				return nil
			case isTransient(err) || errors.Is(err, errIdleTimeout) || ctx.Err() != nil:
				return err
			default:
				info = fileInfo{size: unknownSize}
			}
			info.name = entry.name
			entries[i] = info
			return nil
		})
	}
	return group.Wait()
}

// excludeLinks removes the entries that LIST shows as symbolic links, because SIZE and MDTM follow links.
func (s *ftpServer) excludeLinks(ctx context.Context, dir string, entries []fileInfo) ([]fileInfo, error) {
	links := map[string]bool{}
	err := s.withConnection(ctx, func(c *ftpConn) error {
		_, err := c.runInDirectory(dir, func() error {
			listed, err := c.listDirectory(false)
			for _, e := range listed {
				if e.Type == jftp.EntryTypeLink {
					links[e.Name] = true
				}
			}
			if isRejection(err) {
				return nil
			}
			return err
		})
		return err
	})
	return slices.DeleteFunc(entries, func(e fileInfo) bool { return links[e.name] }), err
}

// Rename moves a file within one server, and creates any missing directories. If to exists the error
// is [fs.ErrExist], but the protocols cannot protect a file that is created concurrently.
// If to has another server or login, the error is [syscall.EXDEV].
func (c *Client) Rename(ctx context.Context, from, to string) error {
	_, err := runOnServer(c, from, func(r *remote, source parsedURL) (zero struct{}, err error) {
		target, err := parseURL(to)
		if err != nil {
			return zero, newPublicError(to, err)
		}
		if target.endpoint != source.endpoint {
			return zero, syscall.EXDEV
		}
		if err := r.ensureDirectory(ctx, path.Dir(target.path)); err != nil {
			return zero, err
		}
		if _, err := r.statWithRetry(ctx, target.path); err == nil {
			return zero, fs.ErrExist
		} else if !errors.Is(err, fs.ErrNotExist) {
			return zero, err
		}
		r.takeCachedStat(source.path)
		return zero, r.rename(ctx, source.path, target.path)
	})
	return err
}

// Remove removes the file at url.
func (c *Client) Remove(ctx context.Context, url string) error {
	_, err := runOnServer(c, url, func(r *remote, loc parsedURL) (struct{}, error) {
		r.takeCachedStat(loc.path)
		return struct{}{}, r.remove(ctx, loc.path)
	})
	return err
}
