package ftp

import (
	"slices"
	"strings"
	"testing"
)

// Redaction changes only a URL's password, and a resolved list entry has the list's endpoint. No connection is made.
func FuzzURL(f *testing.F) {
	f.Add("sftp://u%40x:p%2F@[::1]:2222/~/in/list.txt", "../a*.csv")
	f.Add("FTP://Host.invalid/./~/a", "ftp://host.invalid:21/b")
	f.Fuzz(func(t *testing.T, url, entry string) {
		loc, err := parseURL(url)
		if err != nil {
			if !IsURL(Redact(url)) && IsURL(url) {
				t.Fatalf("the redacted form %q is not a URL", Redact(url))
			}
			return
		}
		if redacted, err := parseURL(Redact(url)); err != nil || redacted.password != "" || redacted.formatServer() != loc.formatServer() || redacted.path != loc.path {
			t.Fatalf("%+v is redacted to %+v (%v)", loc, redacted, err)
		}
		if canonical := Canonical(url); Canonical(canonical) != canonical {
			t.Fatalf("%q becomes %q", canonical, Canonical(canonical))
		}
		if resolved, err := new(Client).Resolve(url, entry); err == nil {
			if parsed, err := parseURL(resolved); err != nil || parsed.endpoint != loc.endpoint {
				t.Fatalf("the entry is %q (%v)", resolved, err)
			}
		}
	})
}

// The entries of any text survive a round trip through quoted formatting and parsing.
func FuzzNetrc(f *testing.F) {
	f.Add("# note\nmachine a login u password \"p \\\" q\"\r\nmacdef init\ncd x\n\ndefault account z login anonymous")
	quote := func(word string) string {
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", "\\\n").Replace(word) + `"`
	}
	f.Fuzz(func(t *testing.T, text string) {
		entries, written := parseNetrc(text), ""
		for _, e := range entries {
			if e.isDefault {
				written += "default"
			} else {
				written += "machine " + quote(e.machine)
			}
			written += " login " + quote(e.login) + " password " + quote(e.password) + "\n"
		}
		if reparsed := parseNetrc(written); !slices.Equal(reparsed, entries) {
			t.Fatalf("%+v is read back as %+v", entries, reparsed)
		}
	})
}
