package ftp

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ffkit/ffkit/internal/storage"
)

const (
	// maxIncludeDepth stops files that include each other. It is OpenSSH's limit.
	maxIncludeDepth     = 16
	defaultSystemConfig = "/etc/ssh/ssh_config"
)

// An sshConfig is the result of the user's and the system's ssh_config for one destination.
type sshConfig struct {
	destination endpoint
	systemFile  string // the path of the system's ssh_config
	// settings has the arguments of each lower-case keyword, in the order read.
	// The argument of ProxyCommand is the unsplit rest of its line.
	settings map[string][][]string

	resolvedHost   string // set for the final pass
	needsFinalPass bool
}

// readSSHConfig evaluates the configuration as OpenSSH does. A file or a condition that cannot be
// evaluated is an error, because it may name a proxy.
func readSSHConfig(ctx context.Context, destination endpoint, systemFile string) (*sshConfig, error) {
	c := &sshConfig{destination: destination, systemFile: cmp.Or(systemFile, defaultSystemConfig), settings: map[string][][]string{}}
	if err := c.readFiles(ctx); err != nil {
		return nil, err
	}
	canonicalization := strings.ToLower(c.getValue("canonicalizehostname"))
	canonicalizes := slices.Contains([]string{"yes", "true", "always"}, canonicalization)
	host := c.getHost()
	if canonicalization == "always" || canonicalizes && !c.hasProxy() {
		host = c.canonicalizeHost(ctx, host)
	}
	c.resolvedHost = host
	if canonicalizes || c.needsFinalPass {
		return c, c.readFiles(ctx)
	}
	return c, nil
}

func (c *sshConfig) readFiles(ctx context.Context) error {
	for _, file := range []string{getHomePath(".ssh/config"), c.systemFile} {
		if err := c.readFile(ctx, file, filepath.Dir(file), 0); err != nil {
			return err
		}
	}
	return nil
}

// readFile reads one file, in which a relative Include starts at baseDirectory.
func (c *sshConfig) readFile(ctx context.Context, file, baseDirectory string, depth int) error {
	info, _ := os.Stat(file)
	if info == nil || info.IsDir() {
		return nil
	}
	if depth > maxIncludeDepth {
		return fmt.Errorf("%s: Include is nested more than %d levels deep", file, maxIncludeDepth)
	}
	text, err := os.ReadFile(file)
	if err != nil {
		// Not wrapped: fs.ErrPermission would be mistaken for the server's reply.
		return fmt.Errorf("cannot read the SSH configuration: %s", err.Error())
	}
	isActive := true
	for index, line := range strings.Split(string(text), "\n") {
		keyword, args := splitSetting(line)
		switch {
		case len(args) == 0:
		case keyword == "host":
			isActive = matchPatterns(args, cmp.Or(c.resolvedHost, c.destination.host), true)
		case keyword == "match":
			isActive, err = c.evaluateMatch(ctx, args)
		case !isActive:
		case keyword == "include":
			err = c.includeFiles(ctx, args, baseDirectory, depth+1)
		default:
			c.addSetting(keyword, args)
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", file, index+1, err)
		}
	}
	return nil
}

func (c *sshConfig) includeFiles(ctx context.Context, patterns []string, baseDirectory string, depth int) error {
	for _, pattern := range c.expandPaths(patterns) {
		if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(storage.QuoteGlob(baseDirectory), pattern)
		}
		files, _ := filepath.Glob(pattern) // a malformed pattern matches nothing
		for _, file := range files {
			if err := c.readFile(ctx, file, baseDirectory, depth); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *sshConfig) addSetting(keyword string, args []string) {
	// Whichever of the two comes first disables the other.
	if (keyword == "proxyjump" || keyword == "proxycommand") && c.getValue("proxyjump")+c.getValue("proxycommand") != "" {
		return
	}
	c.settings[keyword] = append(c.settings[keyword], args)
}

func splitSetting(line string) (keyword string, args []string) {
	line = strings.TrimSpace(line)
	end := strings.IndexAny(line, " \t=")
	if end < 0 || line[0] == '#' {
		return "", nil
	}
	keyword, rest := strings.ToLower(line[:end]), strings.TrimLeft(line[end:], " \t=")
	if keyword == "proxycommand" {
		return keyword, []string{rest}
	}
	return keyword, splitArguments(rest)
}

// splitArguments splits text at unquoted white space, up to a word that starts with #.
func splitArguments(text string) (args []string) {
	for {
		text = strings.TrimLeft(text, " \t")
		if text == "" || text[0] == '#' {
			return args
		}
		var word strings.Builder
		var quote byte
		for ; text != "" && (quote != 0 || text[0] != ' ' && text[0] != '\t'); text = text[1:] {
			switch {
			case text[0] == '\\' && len(text) > 1 && (strings.IndexByte(`'"\`, text[1]) >= 0 || quote == 0 && text[1] == ' '):
				text = text[1:]
				word.WriteByte(text[0])
			case quote == 0 && (text[0] == '"' || text[0] == '\''):
				quote = text[0]
			case quote != 0 && text[0] == quote:
				quote = 0
			default:
				word.WriteByte(text[0])
			}
		}
		args = append(args, word.String())
	}
}

// getValue returns the first value of keyword, which takes precedence, or "".
func (c *sshConfig) getValue(keyword string) string {
	if lines := c.settings[keyword]; lines != nil {
		return lines[0][0]
	}
	return ""
}

// getOptional is getValue, with "" for the value none.
func (c *sshConfig) getOptional(keyword string) string {
	value := c.getValue(keyword)
	if strings.EqualFold(value, "none") {
		return ""
	}
	return value
}

func (c *sshConfig) isEnabled(keyword string) bool {
	return strings.EqualFold(c.getValue(keyword), "yes") || strings.EqualFold(c.getValue(keyword), "true")
}

func (c *sshConfig) hasProxy() bool {
	return c.getOptional("proxyjump")+c.getOptional("proxycommand") != ""
}

func (c *sshConfig) getHost() string {
	configured := strings.NewReplacer("%%", "%", "%h", c.destination.host).Replace(c.getValue("hostname"))
	return strings.ToLower(cmp.Or(c.resolvedHost, configured, c.destination.host))
}

func (c *sshConfig) getPort() string {
	return cmp.Or(c.destination.port, c.getValue("port"), getDefaultPort("sftp"))
}

func (c *sshConfig) getUser() string {
	return cmp.Or(c.destination.user, c.getValue("user"), getLocalUser())
}

// getLocalUser returns "" if the process's user ID has no name.
func getLocalUser() string {
	current, err := user.Current()
	if err != nil {
		return ""
	}
	return current.Username
}

// canonicalizeHost appends the first of CanonicalDomains in which host resolves.
func (c *sshConfig) canonicalizeHost(ctx context.Context, host string) string {
	maxDots, err := strconv.Atoi(c.getValue("canonicalizemaxdots"))
	if err != nil {
		maxDots = 1
	}
	if c.getOptional("canonicaldomains") == "" || net.ParseIP(host) != nil || strings.Count(host, ".") > maxDots {
		return strings.TrimSuffix(host, ".")
	}
	for _, domain := range c.settings["canonicaldomains"][0] {
		_, err := net.DefaultResolver.LookupHost(ctx, host+"."+domain+".")
		if err == nil {
			return host + "." + domain
		}
	}
	return host
}
