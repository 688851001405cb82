package ftp

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

type netrcEntry struct {
	machine, login, password string
	isDefault                bool
}

// getHomePath returns the path of name under the home directory, or "" if there is no home directory.
func getHomePath(name string) string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, name)
}

// readNetrc returns the first entry of ~/.netrc for one of hosts and for user, or
// for any user if that is empty. A file that cannot be read has no entries.
func readNetrc(user string, hosts []string, allowDefault bool) netrcEntry {
	text, _ := os.ReadFile(getHomePath(".netrc"))
	for _, e := range parseNetrc(string(text)) {
		matchesHost := slices.ContainsFunc(hosts, func(host string) bool { return strings.EqualFold(host, e.machine) })
		if (matchesHost || e.isDefault && allowDefault) && (user == "" || e.login == "" || e.login == user) {
			return e
		}
	}
	return netrcEntry{}
}

func parseNetrc(text string) []netrcEntry {
	var entries []netrcEntry
	text = strings.ReplaceAll(text, "\r\n", "\n")
	nextWord := func() (word string) {
		word, text = cutWord(text)
		return word
	}
	for text != "" {
		switch keyword := nextWord(); {
		case strings.HasPrefix(keyword, "#"):
			_, text, _ = strings.Cut(text, "\n")
		case keyword == "macdef":
			_, text, _ = strings.Cut(text, "\n\n")
		case keyword == "machine":
			entries = append(entries, netrcEntry{machine: nextWord()})
		case keyword == "default":
			entries = append(entries, netrcEntry{isDefault: true})
		case keyword == "account" || len(entries) == 0:
			nextWord()
		case keyword == "login":
			entries[len(entries)-1].login = nextWord()
		case keyword == "password":
			entries[len(entries)-1].password = nextWord()
		}
	}
	return entries
}

// cutWord returns the first word of text and the text after it. Inside double quotes a word may
// contain spaces, and a backslash escapes the next character.
func cutWord(text string) (word, rest string) {
	const spaces = " \t\r\n"
	text = strings.TrimLeft(text, spaces)
	if !strings.HasPrefix(text, `"`) {
		if end := strings.IndexAny(text, spaces); end >= 0 {
			return text[:end], text[end:]
		}
		return text, ""
	}
	var quoted strings.Builder
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			return quoted.String(), text[i+1:]
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		quoted.WriteByte(text[i])
	}
	return quoted.String(), ""
}
