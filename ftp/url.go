package ftp

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/ffkit/ffkit/internal/storage"
)

// An endpoint is the server and the credentials in a URL. Parts that the URL omits
// are empty, because ~/.ssh/config and ~/.netrc may still supply them.
type endpoint struct {
	scheme, user, password, host, port string
}

// A parsedURL is an endpoint and a path on it.
type parsedURL struct {
	endpoint
	prefix string // the original text of the URL before its path
	path   string // absolute, or relative to the login directory
}

// IsURL reports whether s starts with ftp://, ftps:// or sftp://, in any letter case.
func IsURL(s string) bool {
	scheme, _, ok := strings.Cut(s, "://")
	return ok && getDefaultPort(strings.ToLower(scheme)) != ""
}

func getDefaultPort(scheme string) string {
	switch scheme {
	case "ftp", "ftps":
		return "21"
	case "sftp":
		return "22"
	}
	return ""
}

// Redact returns a URL without its password, even if the URL does not parse.
// Other strings are returned unchanged.
func Redact(s string) string {
	if !IsURL(s) {
		return s
	}
	return removePassword(s)
}

// removePassword is Redact for URLs of any scheme, which a list may contain.
func removePassword(s string) string {
	scheme, rest, ok := strings.Cut(s, "://")
	if !ok {
		return s
	}
	authority, _, _ := strings.Cut(rest, "/")
	end := strings.LastIndexByte(authority, '@')
	if _, err := parseAuthority(authority); err != nil {
		// The slash may be part of the password, so any later @ may end it. With no
		// @ at all, the text in the port's position may be a password.
		end = strings.LastIndexByte(rest, '@')
		if end < 0 {
			end = len(authority)
		}
	}
	if end < 0 {
		return s
	}
	user, _, _ := strings.Cut(rest[:end], ":")
	return scheme + "://" + user + rest[end:]
}

// Server returns scheme://user@host:port for a URL, the same for every URL of
// one login. If the URL names no user, neither does the result.
func Server(url string) (string, error) {
	loc, err := parseURL(url)
	if err != nil {
		return "", newPublicError(url, err)
	}
	return loc.formatServer(), nil
}

// Canonical returns the same string, with no password, for URLs that lexically name the same file.
// A string that does not parse is only redacted.
func Canonical(url string) string {
	loc, err := parseURL(url)
	if err != nil {
		return removePassword(url)
	}
	loc.prefix = loc.formatServer()
	return loc.formatURL(path.Clean(loc.path))
}

func (s endpoint) formatServer() string {
	if s.user == "" {
		return s.scheme + "://" + s.address()
	}
	return s.scheme + "://" + url.User(s.user).String() + "@" + s.address()
}

func (s endpoint) address() string {
	return net.JoinHostPort(strings.ToLower(s.host), cmp.Or(s.port, getDefaultPort(s.scheme)))
}

// parseURL does not use url.Parse, which gives ?, # and % in a path a meaning that
// users do not intend, and quotes the password in its errors.
func parseURL(s string) (parsedURL, error) {
	if !IsURL(s) {
		return parsedURL{}, errors.New("not an ftp://, ftps:// or sftp:// URL")
	}
	scheme, rest, _ := strings.Cut(s, "://")
	authority, name, _ := strings.Cut(rest, "/")
	login, err := parseAuthority(authority)
	if err != nil {
		return parsedURL{}, withHint(err, "write SCHEME://USER@HOST:PORT/PATH, and a / in a password as %2F")
	}
	login.scheme = strings.ToLower(scheme)
	loc := parsedURL{endpoint: login, prefix: scheme + "://" + authority, path: "/" + name}
	if name == "~" || strings.HasPrefix(name, "~/") {
		loc.path = cmp.Or(strings.TrimLeft(name[1:], "/"), ".")
	}
	forbidden := "\x00\r\n"
	if loc.scheme == "sftp" {
		forbidden = "\x00"
	}
	if strings.ContainsAny(loc.user+loc.password+loc.path, forbidden) {
		return parsedURL{}, errors.New("the protocol cannot carry a line end or NUL in a name")
	}
	return loc, nil
}

func parseAuthority(authority string) (endpoint, error) {
	var s endpoint
	if atIndex := strings.LastIndexByte(authority, '@'); atIndex >= 0 {
		user, password, _ := strings.Cut(authority[:atIndex], ":")
		s.user, s.password = unescapePercent(user), unescapePercent(password)
		authority = authority[atIndex+1:]
	}
	s.host = authority
	if colon := strings.LastIndexByte(authority, ':'); colon > strings.LastIndexByte(authority, ']') {
		port, err := strconv.ParseUint(authority[colon+1:], 10, 16)
		if err != nil || port == 0 {
			return endpoint{}, errors.New("the port is not a number from 1 to 65535")
		}
		s.host, s.port = authority[:colon], strconv.Itoa(int(port))
	}
	forbidden := " \t\r\n:[]*?#'\"$`;&|<>()\\"
	if strings.HasPrefix(s.host, "[") && strings.HasSuffix(s.host, "]") {
		s.host = s.host[1 : len(s.host)-1]
		forbidden = strings.Replace(forbidden, ":", "", 1)
	}
	if s.host == "" || strings.ContainsAny(s.host, forbidden) {
		return endpoint{}, errors.New("the host name is missing or not valid")
	}
	return s, nil
}

// unescapePercent decodes %XX. It returns s unchanged if s has any other %.
func unescapePercent(s string) string {
	if decoded, err := url.PathUnescape(s); err == nil {
		return decoded
	}
	return s
}

// formatURL returns the URL with l's endpoint that parseURL parses to the path name.
func (l parsedURL) formatURL(name string) string {
	switch {
	case !path.IsAbs(name):
		return l.prefix + "/~/" + name
	case strings.HasPrefix(name+"/", "/~/"):
		return l.prefix + "/." + name
	}
	return l.prefix + name
}

// Resolve turns an entry of the remote list at listURL into a URL on the list's
// own server, with the list's login. The entry is a path, a glob or a URL; one
// that names another scheme, server or user is refused.
func (*Client) Resolve(listURL, entry string) (string, error) {
	list, err := parseURL(listURL)
	if err != nil {
		return "", newPublicError(listURL, err)
	}
	resolved, err := list.resolveEntry(entry)
	if err == nil {
		_, err = parseURL(resolved)
	}
	if err != nil {
		return "", newPublicError(entry, err)
	}
	return resolved, nil
}

func (l parsedURL) resolveEntry(entry string) (string, error) {
	otherServerErr := fmt.Errorf("a remote list may name only files on its own server, %s", l.formatServer())
	scheme, _, hasScheme := strings.Cut(entry, "://")
	switch {
	case IsURL(entry):
		other, err := parseURL(entry)
		if err != nil {
			return "", err
		}
		other.user = cmp.Or(other.user, l.user)
		if other.formatServer() != l.formatServer() {
			return "", otherServerErr
		}
		return l.formatURL(other.path), nil
	case hasScheme && !strings.Contains(scheme, "/"):
		return "", otherServerErr
	case path.IsAbs(entry):
		return l.prefix + entry, nil
	}
	dir := path.Dir(l.path)
	if storage.IsGlob(entry) {
		dir = storage.QuoteGlob(dir)
	}
	return l.formatURL(path.Join(dir, entry)), nil
}

// Handles reports whether name is a URL, and returns it redacted for messages. It also accepts URLs
// of other schemes, which the client then rejects: treated as a path, one would be reported as a missing
// file, with its password.
func Handles(name string) (redacted string, ok bool) {
	if IsURL(name) {
		return removePassword(name), true
	}
	if scheme, _, ok := strings.Cut(name, "://"); ok && scheme != "" && !strings.Contains(scheme, "/") {
		return scheme + "://...", true
	}
	return name, false
}

// Handles implements [storage.Remote] with the function [Handles].
func (*Client) Handles(name string) (redacted string, ok bool) { return Handles(name) }

// Canonical implements [storage.Backend] with the function [Canonical].
func (*Client) Canonical(url string) string { return Canonical(url) }
