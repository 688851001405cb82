package job

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"mvdan.cc/sh/v3/syntax"

	"github.com/ffkit/ffkit/internal/fileutil"
)

// An instrumented script runs its runner's executable with one of these as the first argument, followed by the script's dialect.
const (
	runArgument    = "ffkit_run_"
	sourceArgument = "ffkit_source_"
)

// probeArgument makes the executable exit with 0 if probeCommands is true for the other arguments.
const probeArgument = "ffkit_probe"

const (
	exitCannotExecute = 126
	// maxScriptFileBytes leaves enough of ARG_MAX for the instrumented text.
	maxScriptFileBytes = 512 << 10
)

var shellDialects = map[string]dialect{
	"sh": posixDialect, "dash": posixDialect, "ash": posixDialect, "bash": bashDialect,
	"ksh": kornDialect, "ksh93": kornDialect, "zsh": zshDialect,
}

// init makes every executable that can run scripts its own launcher, before it marks or reads any pipe.
func init() {
	if len(os.Args) < 3 {
		return
	}
	if os.Args[1] == probeArgument {
		if probeCommands(os.Args[2], os.Args[3:]) {
			os.Exit(0)
		}
		os.Exit(1)
	}
	if caller, found := strings.CutPrefix(os.Args[1], runArgument); found && shellDialects[caller] != "" {
		fmt.Fprintf(os.Stderr, "%s: %v\n", os.Args[2], execCommand(os.Args[2:], dialect(caller)))
		os.Exit(exitCannotExecute)
	}
	if caller, found := strings.CutPrefix(os.Args[1], sourceArgument); found && shellDialects[caller] != "" {
		fmt.Print(prepareSourcedFile(os.Args[2], dialect(caller)))
		os.Exit(0)
	}
}

func findExecutable(name string) (string, error) {
	path, err := exec.LookPath(name)
	if errors.Is(err, exec.ErrDot) {
		err = nil // the shell searches a relative directory of the PATH too
	}
	return path, err
}

// execCommand replaces this process with the command, in which a shell's script is instrumented.
func execCommand(command []string, caller dialect) error {
	path, err := findExecutable(command[0])
	if err != nil {
		return err
	}
	if interpreter := buildInterpreterCommand(path, caller); interpreter != nil {
		command = append(interpreter, command[1:]...)
		if path, err = findExecutable(command[0]); err != nil {
			return err
		}
	}
	env := os.Environ()
	if d := detectDialect(path); d != "" {
		var variables []string
		command, variables = instrumentShellCommand(command, d)
		env = append(env, variables...)
	}
	return syscall.Exec(path, command, env)
}

// detectDialect returns the language of the shell at path, or "" if it is not a shell. /bin/sh may be a symlink to bash.
func detectDialect(path string) dialect {
	dialectByName := shellDialects[filepath.Base(path)]
	if target, err := filepath.EvalSymlinks(path); dialectByName != "" && err == nil && shellDialects[filepath.Base(target)] != "" {
		return shellDialects[filepath.Base(target)]
	}
	return dialectByName
}

// readScriptFile returns false unless path is a regular file of text that can be passed to a shell.
func readScriptFile(path string) (text string, ok bool) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxScriptFileBytes || strings.HasPrefix(path, "/dev/") {
		return "", false
	}
	file, err := fileutil.OpenNonblocking(path, os.O_RDONLY)
	if err != nil {
		return "", false
	}
	defer file.Close() //nolint:errcheck // it is only read
	content, err := io.ReadAll(file)
	return string(content), err == nil && bytes.IndexByte(content, 0) < 0
}

// isSystemScript reports whether a script belongs to the operating system, as zgrep does. Such a
// script may rely on the shell ignoring a failed stage.
func isSystemScript(path, text string) bool {
	return slices.Contains([]string{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}, filepath.Dir(path)) && !mentionsFFKit(text)
}

// buildInterpreterCommand returns the command line with which the kernel, or else the calling shell,
// would run the shell script at path. It returns nil for any other file.
func buildInterpreterCommand(path string, caller dialect) []string {
	text, ok := readScriptFile(path)
	if !ok || isSystemScript(path, text) {
		return nil
	}
	firstLine, _, _ := strings.Cut(text, "\n")
	shebang, hasShebang := strings.CutPrefix(firstLine, "#!")
	if !hasShebang {
		return []string{string(caller), path}
	}
	words := strings.FieldsFunc(shebang, func(r rune) bool { return r == ' ' || r == '\t' })
	if len(words) > 1 && filepath.Base(words[0]) == "env" {
		words = slices.DeleteFunc(words[1:], func(word string) bool { return word == "-S" })
	}
	if len(words) == 0 || shellDialects[filepath.Base(words[0])] == "" {
		return nil
	}
	return append(words, path)
}

// findScriptOperand returns the index of the script in a shell's command line, and whether that is
// the text of -c. The index is zero if the shell runs no script, or has an option that exposes its text.
func findScriptOperand(command []string) (index int, isText bool) {
	for index = 1; index < len(command); index++ {
		option := command[index]
		switch {
		case option == "-" || option == "--":
			return (index + 1) % len(command), isText
		case slices.Contains([]string{"--login", "--noprofile", "--norc", "--posix"}, option):
		case !strings.HasPrefix(option, "-") && !strings.HasPrefix(option, "+"):
			return index, isText
		case strings.HasPrefix(option, "--") || strings.ContainsAny(option, "insD"):
			return 0, false
		default:
			isText = isText || strings.Contains(option, "c")
			index += strings.Count(strings.ToLower(option), "o")
		}
	}
	return 0, false
}

// instrumentShellCommand returns a shell's command line with its script instrumented, and the
// environment variables that it needs. It returns the command line unchanged if it cannot.
func instrumentShellCommand(command []string, d dialect) (instrumented, variables []string) {
	index, isText := findScriptOperand(command)
	if index == 0 {
		return command, nil
	}
	name, original, path := "-c", command[index], ""
	if !isText {
		var ok bool
		name, path = command[index], command[index]
		original, ok = readScriptFile(path)
		if !ok {
			return command, nil
		}
	}
	text := instrumentFile(name, path, original, d)
	if text == original {
		return command, nil
	}
	// Other users can read a command line, but not an environment.
	if len(text) > maxScriptBytes || !isText && !isPublicScript(path, original) {
		text, variables = moveToEnvironment(text)
	}
	if isText {
		return slices.Concat(command[:index], []string{text}, command[index+1:]), variables
	}
	options := slices.DeleteFunc(slices.Clone(command[:index]), func(option string) bool { return option == "-" || option == "--" })
	return slices.Concat(options, []string{"-c", text}, command[index:]), variables
}

func isPublicScript(path, text string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&0o004 != 0 && len(findEmbeddedPasswords(text)) == 0
}

// moveToEnvironment returns a short script that evaluates text from the returned variables, which it unsets first.
func moveToEnvironment(text string) (script string, variables []string) {
	var names, expansions string
	for chunk := range slices.Chunk([]byte(text), maxScriptBytes/2) {
		name := fmt.Sprint("FF_SCRIPT_", len(variables))
		variables = append(variables, name+"="+string(chunk))
		names, expansions = names+" "+name, expansions+"${"+name+"}"
	}
	return `eval "unset` + names + `; ` + expansions + `"`, variables
}

// instrumentFile returns the original text if it cannot be instrumented, so that the shell reports
// its own syntax errors. path is empty for the text of -c.
func instrumentFile(name, path, original string, d dialect) string {
	text := original
	file, err := d.parse(name, text)
	if err == nil && d == bashDialect && path != "" && strings.Contains(text, "BASH_SOURCE") {
		text = replaceBashSource(text, file, path)
		file, err = d.parse(name, text)
	}
	if err == nil {
		in := newInstrumenter(text, file, d)
		in.isFile = true
		text, err = in.instrumentScript(name)
	}
	if err == nil {
		return text
	}
	if mentionsFFKit(original) && strings.Contains(original, "|") {
		fmt.Fprintf(os.Stderr, "ffkit: a failed stage in a pipeline of %s will not be detected: %v\n", name, err)
	}
	return original
}

// replaceBashSource makes ${BASH_SOURCE[0]} expand to path, which bash does not know under -c.
func replaceBashSource(text string, file *syntax.File, path string) string {
	prefix := strings.ReplaceAll(FormatStateName("ff", path), "-", "_") + "_"
	var insertions []insertion
	for node := range syntax.Preorder(file) {
		param, ok := node.(*syntax.ParamExp)
		if !ok || param.Param == nil || param.Param.Value != "BASH_SOURCE" {
			continue
		}
		index, _ := param.Index.(*syntax.Word)
		if offset := param.Param.Pos().Offset(); (param.Index == nil || index != nil && index.Lit() == "0") && strings.HasPrefix(text[offset:], "BASH_SOURCE") {
			insertions = append(insertions, insertion{offset: offset, text: prefix})
		}
	}
	return prefix + "BASH_SOURCE=" + quoteWord(path) + "; " + applyInsertions(text, insertions)
}

// prepareSourcedFile returns the file that the shell should source instead of name: an instrumented
// copy that removes itself, or name. Profiles and other files that use no ffkit command are not changed.
func prepareSourcedFile(name string, d dialect) string {
	path := name
	if !strings.Contains(name, "/") {
		for _, directory := range filepath.SplitList(os.Getenv("PATH")) {
			if info, err := os.Stat(filepath.Join(directory, name)); err == nil && info.Mode().IsRegular() {
				path = filepath.Join(directory, name)
				break
			}
		}
	}
	original, ok := readScriptFile(path)
	if !ok || !mentionsFFKit(original) {
		return name
	}
	text := instrumentFile(name, path, original, d)
	if text == original {
		return name
	}
	file, err := os.CreateTemp("", "ffkit-*-"+filepath.Base(name))
	if err == nil {
		_, err = file.WriteString("command -p rm -f -- " + quoteWord(file.Name()) + "; " + text)
		if err = errors.Join(err, file.Close()); err == nil {
			return file.Name()
		}
		_ = os.Remove(file.Name()) // it is incomplete
	}
	fmt.Fprintf(os.Stderr, "ffkit: a failed stage in a pipeline of %s will not be detected: %v\n", name, err)
	return name
}
