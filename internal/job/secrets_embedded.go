package job

import (
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
)

const (
	// secretKey matches the key of a password in ODBC, ADO.NET, JDBC and libpq strings and in URL queries.
	secretKey = `((?:[\w.-]*(?:password|passwd|passphrase|pwd|secret|token|(?:account|api|access|secret|private)[_-]?key)|(?:\w*_)?(?:pass|pw)))`
	// quotedValue matches the quoting of ODBC, libpq and ADO.NET.
	quotedValue = `\{(?:[^}]|\}\})*\}|'(?:[^'\\\n]|\\.|'')*'|"(?:[^"\n]|"")*"`
	// quotedText captures the text between quotes, which may have backslash escapes.
	quotedText = `"((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)'`
)

// In each pattern, group 1 is the key, which may be empty, and the last group that matches is the password.
var getEmbeddedPatterns = sync.OnceValue(func() (patterns []*regexp.Regexp) {
	for _, pattern := range []string{
		`()://[^/:@\s]*:(\S*)@`,
		`(?i)[?&]` + secretKey + `=([^&\s]+)`,
		`(?i)(?:^|[^?&\w])` + secretKey + `[ \t]*=[ \t]*(?:(` + quotedValue + `)|([^;=\n]+);|([^;\s]+))`,
		`()(?:^|[\s=:'"(])[A-Za-z][\w$#]*/("[^"\n]+"|[^\s/@]+)@[\w/("']\S*`, // Oracle: user/password@service
		`()\w:([^\s/]+)@(?:tcp|unix)\(`, // Go's MySQL driver
		`(?i)["']` + secretKey + `\\?["'][ \t]*(?::|=>)[ \t]*(?:` + quotedText + `|\\"(.*?)\\"|(\d+))`, // JSON and other object notations
		`(?i)(?:^|[\s"'])--?` + secretKey + `(?:[ \t]+|["'], *)(?:` + quotedText + `|([^\s-]\S*))`,     // a command-line option
		`(?i)<` + secretKey + `>([^<]+)</`,
	} {
		patterns = append(patterns, regexp.MustCompile(pattern))
	}
	return patterns
})

// getMessagePatterns have the same groups. They also match ordinary prose, so they only mask messages,
// and never mark a variable as secret.
var getMessagePatterns = sync.OnceValue(func() (patterns []*regexp.Regexp) {
	for _, pattern := range []string{
		`(?im)^[ \t>-]*` + secretKey + `[ \t]*:[ \t]*(\S.*)`, // YAML or an HTTP header
		`(?i)\b` + secretKey + `[ \t]*:[ \t]*(?:` + quotedText + `|(\S+))`,
		`(?i)(authorization)["']?:[ \t]*["']?(?:\w+ )?([^\s"']+)`,
		`(?i)\b(password|identified by)[ \t]+(?:` + quotedText + `)`, // SQL
		`()\bcurl\b.* (?:-u|--user)[ =]?[^\s:]+:(\S+)`,
		`()\b(?:mysql\w*|mariadb)\b.*? -p(\S+)`,
		`()\bsshpass -p ?(\S+)`,
	} {
		patterns = append(patterns, regexp.MustCompile(pattern))
	}
	return patterns
})

var getDataFilePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\W?\w+/[^@]*@\S*\.(csv|tsv|txt|dat|jsonl?|xml|ya?ml|gz|zst|zip)\W*$`)
})

// isShellDirectory reports whether NAME=VALUE in a text is the shell's current or previous directory.
func isShellDirectory(name, value string) bool {
	if name != "PWD" {
		return name == "OLDPWD"
	}
	info, err := os.Stat(value)
	return strings.HasPrefix(value, "/") && (err == nil && info.IsDir() || value == os.Getenv("PWD"))
}

// A byteRange is text[start:end].
type byteRange struct{ start, end int }

// findEmbeddedPasswords returns the passwords of the connection strings in text. The ranges may overlap.
func findEmbeddedPasswords(text string) []byteRange {
	return findPasswords(text, getEmbeddedPatterns())
}

func findPasswords(text string, patterns []*regexp.Regexp) (ranges []byteRange) {
	for _, pattern := range patterns {
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			last := len(match) - 2
			for match[last] < 0 {
				last -= 2
			}
			key, password := text[match[2]:match[3]], text[match[last]:match[last+1]]
			if password != "" && !isShellDirectory(key, password) && !getDataFilePattern().MatchString(text[match[0]:match[1]]) {
				ranges = append(ranges, byteRange{match[last], match[last+1]})
			}
		}
	}
	return ranges
}

// listEmbeddedPasswords returns the passwords of the connection strings in text, both as written and decoded.
func listEmbeddedPasswords(text string) (passwords []string) {
	for _, r := range findEmbeddedPasswords(text) {
		password := text[r.start:r.end]
		decoded, _ := url.PathUnescape(password)
		passwords = append(passwords, password, decoded, strings.Trim(password, `{}'"`))
	}
	return passwords
}

// maskEmbeddedPasswords replaces the passwords in text that their context identifies.
func maskEmbeddedPasswords(text string) string {
	isSecret := make([]bool, len(text))
	for _, r := range append(findEmbeddedPasswords(text), findPasswords(text, getMessagePatterns())...) {
		for i := r.start; i < r.end; i++ {
			isSecret[i] = true
		}
	}
	var masked strings.Builder
	for i := range len(text) {
		if !isSecret[i] {
			masked.WriteByte(text[i])
		} else if i == 0 || !isSecret[i-1] {
			masked.WriteString("***")
		}
	}
	return masked.String()
}
