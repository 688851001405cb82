package ftp

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/ffkit/ffkit/internal/lazyregexp"
)

var (
	tokenPattern    = lazyregexp.New(`%.`)
	variablePattern = lazyregexp.New(`\$\{\w+\}`)
	// shellLiteral matches the values that no shell interprets and no program parses as an option.
	shellLiteral = lazyregexp.New(`^[\pL\pN_.:][\pL\pN_.:@+=-]*$`)
)

// getTokenValue returns the value of a token such as %h. An unknown token stands for itself.
func (c *sshConfig) getTokenValue(token string) string {
	switch token {
	case "%%":
		return "%"
	case "%d":
		return getHomePath("")
	case "%h":
		return c.getHost()
	case "%i":
		return strconv.Itoa(os.Getuid())
	case "%k":
		return cmp.Or(c.getValue("hostkeyalias"), c.destination.host)
	case "%l":
		name, _ := os.Hostname()
		return name
	case "%L":
		name, _, _ := strings.Cut(c.getTokenValue("%l"), ".")
		return name
	case "%n":
		return c.destination.host
	case "%p":
		return c.getPort()
	case "%r":
		return c.getUser()
	case "%u":
		return getLocalUser()
	}
	return token
}

func (c *sshConfig) expandTokens(template string) string {
	return tokenPattern().ReplaceAllStringFunc(template, c.getTokenValue)
}

// expandPaths expands ~/, ${VARIABLE} and tokens in file names.
func (c *sshConfig) expandPaths(templates []string) []string {
	paths := make([]string, len(templates))
	for i, template := range templates {
		if strings.HasPrefix(template, "~/") {
			template = "%d" + template[1:]
		}
		paths[i] = c.expandTokens(variablePattern().ReplaceAllStringFunc(template, func(reference string) string {
			return strings.ReplaceAll(os.ExpandEnv(reference), "%", "%%")
		}))
	}
	return paths
}

// expandCommand expands the tokens of a shell command. Like OpenSSH it refuses a host or user name that a
// shell would interpret: quoting cannot protect it from a second shell, as in `ssh gateway nc %h %p`.
func (c *sshConfig) expandCommand(template string) (string, error) {
	for _, token := range tokenPattern().FindAllString(template, -1) {
		if strings.ContainsAny(token, "hknr") && !shellLiteral().MatchString(c.getTokenValue(token)) {
			return "", withHint(fmt.Errorf("%q cannot replace %s in a command of the SSH configuration, because a shell or a program could interpret it",
				c.getTokenValue(token), token), "write the name in that command instead of "+token)
		}
	}
	return c.expandTokens(template), nil
}
