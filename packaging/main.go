// Packaging generates the man pages and the shell completions from the commands' --help-all texts.
//
//	packaging SHARE_DIRECTORY VERSION DATE
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

func main() {
	err := errors.New("expected the output directory, the version and the date of the man pages")
	if len(os.Args) == 4 {
		err = generateFiles(os.Args[1], release{version: os.Args[2], date: os.Args[3]})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "packaging:", err)
		os.Exit(1)
	}
}

// A release identifies the build in a man page's title.
type release struct{ version, date string }

// commandFiles holds the contents of the files that are installed for one executable name.
type commandFiles struct{ manPage, bash, zsh, fish string }

func generateFiles(shareDir string, r release) error {
	commands, err := loadCommands()
	if err != nil {
		return err
	}
	err = writeFiles(shareDir, programName, commandFiles{
		manPage: formatProgramManPage(commands, r),
		bash:    formatProgramBashCompletion(commands),
		zsh:     formatProgramZshCompletion(commands),
		fish:    formatProgramFishCompletion(commands),
	})
	for _, c := range commands {
		err = errors.Join(err, writeFiles(shareDir, c.name, commandFiles{
			manPage: formatManPage(c, commands, r),
			bash:    formatBashCompletion(c),
			zsh:     formatZshCompletion(c),
			fish:    formatFishFlags(c, "-c "+c.name),
		}))
	}
	return err
}

func writeFiles(shareDir, name string, files commandFiles) (err error) {
	for path, content := range map[string]string{
		"man/man1/" + name + ".1":                     files.manPage,
		"bash-completion/completions/" + name:         files.bash,
		"zsh/site-functions/_" + name:                 files.zsh,
		"fish/vendor_completions.d/" + name + ".fish": files.fish,
	} {
		path = filepath.Join(shareDir, path)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
	}
	return err
}
