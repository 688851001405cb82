package job

import (
	"os"
	"os/user"
	"strconv"
	"strings"
	"testing"
)

func TestRedactMasksOnlyPasswords(t *testing.T) {
	variables := []string{`DB_PASSWORD=a"b\c`, "SOURCE=sftp://me:p@ss@example.org/in", "PWD=/home/me", "OLDPWD=/tmp", "API_KEY=x"}
	for text, expected := range map[string]string{
		`got a"b\c`:                       "got ***",
		`got "a\"b\\c"`:                   `got "***"`,
		"login with p@ss":                 "login with ***",
		"ftp://you:other@example.org/a b": "ftp://you:***@example.org/a b",
		"x in /home/me and /tmp":          "x in /home/me and /tmp",
	} {
		if actual := Redact(text, variables); actual != expected {
			t.Errorf("%q: got %q, expected %q", text, actual, expected)
		}
	}
}

func TestStateIsFoundWithoutHome(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", "")
	home := ""
	if currentUser, err := user.LookupId(strconv.Itoa(os.Geteuid())); err == nil {
		home = currentUser.HomeDir
	}
	t.Setenv("HOME", home)
	expected := GetDefaultStateDir("run", "x")
	t.Setenv("HOME", "")
	if actual := GetDefaultStateDir("run", "x"); actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}

func TestRedactMasksPasswordsInConnectionStrings(t *testing.T) {
	for _, template := range []string{
		"Server=db;User Id=me;Password=@;Encrypt=true", "DSN=x;UID=me;PWD=@", "jdbc:postgresql://db/x?user=me&password=@&ssl=true",
		"jdbc:sqlserver://db;user=me;password=@;", "host=db password=@ dbname=x", "sqlplus scott/@@orcl", "jdbc:oracle:thin:scott/@@//db:1521/x",
		"me:@@tcp(db)/x", "postgres://me:@@db/x",
	} {
		text, expected := strings.Replace(template, "@", "hunter22", 1), strings.Replace(template, "@", "***", 1)
		if actual := Redact(text, nil); actual != expected || !IsSecret("CONNECTION", text) {
			t.Errorf("%q: got %q, expected %q", text, actual, expected)
		}
		if actual := Redact("bad login hunter22", []string{"CONNECTION=" + text}); actual != "bad login ***" {
			t.Errorf("%q: got %q", text, actual)
		}
	}
	for text, expected := range map[string]string{
		"PWD={a;b}}c};UID=me": "PWD=***;UID=me", `password='a \' b' host=db`: "password=*** host=db", "Password=a b;X=1": "Password=***;X=1",
		"PWD=/": "PWD=/", "in/a@b.csv": "in/a@b.csv", "/state/load.yaml@north": "/state/load.yaml@north", "me@example.org": "me@example.org",
	} {
		if actual := Redact(text, nil); actual != expected {
			t.Errorf("%q: got %q, expected %q", text, actual, expected)
		}
	}
}

func TestShortNamesMarkPasswords(t *testing.T) {
	for name, expected := range map[string]bool{"DB_PW": true, "PASS": true, "PWD": true, "pw": true, "DB_PWD_2": true, "PASSES": false, "OLDPWD": false} {
		if IsSecret(name, "hunter22") != expected {
			t.Errorf("IsSecret(%q) is not %t", name, expected)
		}
	}
}
