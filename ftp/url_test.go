package ftp

import (
	"slices"
	"strings"
	"testing"
)

func TestParseURL(t *testing.T) {
	for url, expected := range map[string]struct{ server, password, path string }{
		"SFTP://Host":                     {"sftp://host:22", "", "/"},
		"ftp://u:p%2F@h:021/a b#c?d%20":   {"ftp://u@h:21", "p/", "/a b#c?d%20"},
		"ftps://me@corp:p@s:100%@h/~/x@y": {"ftps://me%40corp@h:21", "p@s:100%", "x@y"},
		"sftp://u@[::1]:2222/~":           {"sftp://u@[::1]:2222", "", "."},
		"sftp://h/~user/file":             {"sftp://h:22", "", "/~user/file"},
	} {
		loc, err := parseURL(url)
		if err != nil || loc.formatServer() != expected.server || loc.password != expected.password || loc.path != expected.path {
			t.Errorf("%s: got %+v, %v; expected %+v", url, loc, err, expected)
		}
	}
}

func TestInvalidURLErrorsOmitPassword(t *testing.T) {
	for _, url := range []string{
		"ftp://u:secret@/x", "ftp://u:secret@h:port/x", "ftp://u:secret@h:0/", "ftp://u:sec/secret@h/x",
		"ftp://u:secret@a b/x", "ftp://u:secret%0D%0ANOOP@h/x", "sftp://u:secret@h/\x00", "ftp://u:secret/x", "/local",
	} {
		if _, err := Server(url); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gave %v", url, err)
		}
	}
}

func TestRedact(t *testing.T) {
	for url, expected := range map[string]string{
		"ftp://u:p@h/a@b":       "ftp://u@h/a@b",
		"FTPS://u:p@:#?%@h:990": "FTPS://u@h:990",
		"sftp://u:a/b@h/x":      "sftp://u@h/x",
		"sftp://h:22/a:b@c":     "sftp://h:22/a:b@c",
		"dir/u:p@h":             "dir/u:p@h",
	} {
		if actual := Redact(url); actual != expected {
			t.Errorf("Redact(%q) = %q, expected %q", url, actual, expected)
		}
	}
}

func TestResolve(t *testing.T) {
	const login, rejected = "sftp://u:secret@h", ""
	for _, c := range []struct{ list, entry, expected string }{
		{"/in/list", "a b.csv", "/in/a b.csv"},
		{"/in/list", "../x/*.csv", "/x/*.csv"},
		{"/in/list", "/etc/passwd", "/etc/passwd"},
		{"/in/list", "//other/x", "//other/x"},
		{"/list", "~/x", "/./~/x"},
		{"/~/in/list", "x", "/~/in/x"},
		{"/v[1]/list", "*.csv", "/v[[]1]/*.csv"},
		{"/in/list", "SFTP://u:other@H:22/~/x", "/~/x"},
		{"/in/list", "sftp://h/x", "/x"},
		{"/in/list", "sftp://v:secret@h/x", rejected},
		{"/in/list", "sftp://u@other/x", rejected},
		{"/in/list", "sftp://u@h:2222/x", rejected},
		{"/in/list", "ftp://u@h:22/x", rejected},
		{"/in/list", "https://u:secret@h/x", rejected},
		{"/in/list", "file:///etc/passwd", rejected},
	} {
		actual, err := NewClient(Options{}).Resolve(login+c.list, c.entry)
		if c.expected == rejected && (err == nil || strings.Contains(err.Error(), "secret")) || c.expected != rejected && actual != login+c.expected {
			t.Errorf("%q in %s gave %q, %v", c.entry, c.list, actual, err)
		}
	}
}

func TestParseNetrc(t *testing.T) {
	actual := parseNetrc("# machine no\r\nmachine a login u password \"p \\\"q\" account x\nmacdef init\nmachine b\n\n" +
		"machine c\n\tpassword #1\ndefault login anonymous password")
	expected := []netrcEntry{{machine: "a", login: "u", password: `p "q`}, {machine: "c", password: "#1"}, {login: "anonymous", isDefault: true}}
	if !slices.Equal(actual, expected) {
		t.Errorf("got %+v, expected %+v", actual, expected)
	}
}
