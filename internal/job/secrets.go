package job

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

var getSecretNamePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)PASS(WORD|WD|PHRASE)|(PASS|PWD?|PSWD?)\d*$|PASS_|(^|_)PWD?_|SECRET|TOKEN|CREDENTIAL|(API|PRIVATE)_?KEY`)
})

func hasSecretName(name, value string) bool {
	isDirectory := name == "OLDPWD" || name == "PWD" && strings.HasPrefix(value, "/")
	return getSecretNamePattern().MatchString(name) && !isDirectory
}

// IsSecret reports whether a variable's name, or a connection string in its value, marks it as a password.
func IsSecret(name, value string) bool {
	return hasSecretName(name, value) || len(findEmbeddedPasswords(value)) > 0
}

// listPasswords returns the passwords in variables, each NAME=VALUE, longest first.
func listPasswords(variables []string) (passwords []string) {
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		passwords = append(passwords, listEmbeddedPasswords(value)...)
		if hasSecretName(name, value) {
			quoted := strconv.Quote(value) // the escaped form that error messages show
			passwords = append(passwords, value, quoted[1:len(quoted)-1])
		}
	}
	slices.SortFunc(passwords, func(a, b string) int { return len(b) - len(a) })
	return passwords
}

// ContainsPassword reports whether text contains a password from variables, each NAME=VALUE. It ignores
// passwords of 5 bytes or fewer, which could match by chance.
func ContainsPassword(text string, variables []string) bool {
	return slices.ContainsFunc(listPasswords(variables), func(password string) bool { return len(password) > 5 && strings.Contains(text, password) })
}

// Redact masks passwords in text before it is stored or sent: those in connection strings, and those in
// variables, each NAME=VALUE.
func Redact(text string, variables []string) string {
	if text == "" {
		return text
	}
	for _, password := range listPasswords(variables) {
		// Masking a password of one or two bytes would make the message unreadable and protect nothing.
		if len(password) > 2 {
			text = strings.ReplaceAll(text, password, "***")
		}
	}
	return maskEmbeddedPasswords(text)
}
