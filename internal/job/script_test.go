package job

import (
	"os/exec"
	"strings"
	"testing"
)

// findShells returns /bin/sh and the installed shells that serve as /bin/sh on other systems.
func findShells() []string {
	found := []string{"/bin/sh"}
	for _, name := range []string{"bash", "dash"} {
		if path, err := exec.LookPath(name); err == nil {
			found = append(found, path)
		}
	}
	return found
}

var scriptCases = []struct {
	name, script, output string
	status               int
}{
	{"first failing command", "echo a; (exit 3); echo b", "a\n", 3},
	{"first stage", "(exit 3) | cat >/dev/null; echo b", "", 3},
	{"middle stage", "echo a | (cat; exit 4) | cat; echo b", "a\n", 4},
	{"last stage", "echo a | (exit 5); echo b", "", 5},
	{"earliest of two failures", "(exit 3) | (cat; exit 4) | (cat; exit 5)", "", 3},
	{"command inside a stage", "{ echo a; false; echo b; } | cat; echo c", "a\n", 1},
	{"command inside the last stage", "echo a | { cat; false; echo b; }; echo c", "a\n", 1},
	{"missing program", "ff-no-such-program 2>/dev/null | cat; echo b", "", 127},
	{"SIGPIPE before the last stage", "yes | cat | head -n 1; echo b", "y\nb\n", 0},
	{"SIGPIPE in the last stage", "echo a | sh -c 'kill -PIPE $$'; echo b", "", 141},
	{"grep with no match", "echo a | grep b | cat; echo c", "", 1},
	{"grep with its status ignored", "echo a | { grep b || true; } | cat; echo c", "c\n", 0},
	{"here-document first", "cat <<E | tr a b\na | a\nE\necho c", "b | b\nc\n", 0},
	{"here-document last", "true | cat <<E\na\nE\necho c", "a\nc\n", 0},
	{"here-document before the next stage", "cat <<-'E' |\n\t$a\n\tE\ntr a b", "$b\n", 0},
	{"here-document in a group", "{ cat <<E\na\nE\n} | tr a b", "b\n", 0},
	{"here-document on a loop", "true | while read -r x; do echo $x; done <<E\na\nE\n", "a\n", 0},
	{"pipe in a here-document", "cat <<E | cat\n$(echo a | tr a b)\nE\n", "b\n", 0},
	{"negation", "! echo a | grep b; ! false | cat; echo c", "c\n", 0},
	{"negated success", "! echo a | cat || echo b", "a\nb\n", 0},
	{"or", "false | cat || echo a; true | cat || echo b", "a\n", 0},
	{"and", "true | cat && echo a | cat; false | cat && echo b; echo c", "a\nc\n", 0},
	{"condition", "if false | cat; then echo a; else echo b; fi", "b\n", 0},
	{"status seen by a stage", "false || echo $? | cat", "1\n", 0},
	{"function", "f() { echo \"$1\" | tr a b; }; f a | cat; f 'a  a'", "b\nb  b\n", 0},
	{"function that fails", "f() { false | cat; echo a; }; f | cat; echo b", "", 1},
	{"return in a stage", "f() { return 3 | cat; }; f", "", 3},
	{"loops", "for i in 1 2; do echo $i | cat; done | while read -r x; do echo $x$x; done", "11\n22\n", 0},
	{"failure in a loop", "for i in 1 2; do echo $i; false | cat; done", "1\n", 1},
	{"case", "case a in b|a) echo a|cat;; esac|cat", "a\n", 0},
	{"background", "echo a | cat & wait $!; false | cat & wait $!; echo b", "a\n", 1},
	{"substitution", "x=$(echo a|tr a b); echo $x \"$(echo c | cat)\" | cat", "b c\n", 0},
	{"substitution that fails", "x=$(false | cat); echo a", "", 1},
	{"backquotes", "x=`echo a|tr a b`; echo \"`echo $x | cat`\"", "b\n", 0},
	{"escapes in backquotes", "y=a; echo `echo \\$y \\$y | tr -d \\$y\\$y | echo \\$y`", "a\n", 0},
	{"comments", "# a | b\necho a | # c | d\n cat # e | f", "a\n", 0},
	{"continued lines", "echo a \\\n | tr a \\\n b \\\n | cat\\\n\necho c", "b\nc\n", 0},
	{"quoted pipes", `echo 'a|b' "c|d" e\|f $((1|2)) | cat`, "a|b c|d e|f 3\n", 0},
	{"non-ASCII text", "echo é | cat; echo ü|cat", "é\nü\n", 0},
	{"redirections", "echo a 2>&1 | >f cat; <f cat | cat; x=1 | cat", "a\n", 0},
	{"set +e", "set +e; (exit 3) | cat; echo $?; { false; echo a; } | cat", "3\na\n", 0},
	{"set -u", "set -u; echo a | cat", "a\n", 0},
	{"IFS", "IFS=0123; echo a | cat; (exit 3) | cat", "a\n", 3},
	{"own PATH", "PATH=/nowhere; echo a | { read -r x; echo $x; }; (exit 3) | :", "a\n", 3},
	{"own descriptors", "exec 9>f 8>&1 3>&1; echo a | cat >&9; echo b >&8 | cat; cat f | cat >&3", "b\na\n", 0},
	{"standard error", "{ echo a >&2 | cat; } 2>&1; { echo b | cat; } 2>&-", "a\nb\n", 0},
	{"trap", "trap 'echo bye' EXIT; echo a | cat; false | cat", "a\nbye\n", 1},
	{"leading dash", "-x 2>/dev/null || echo a", "a\n", 0},
}

func TestScriptsStopAtTheFirstFailureInEveryShell(t *testing.T) {
	for _, shell := range findShells() {
		for _, testCase := range scriptCases {
			script, err := Parse("test", testCase.script)
			if err != nil {
				t.Fatalf("%s: %v", testCase.name, err)
			}
			var stderr strings.Builder
			cmd := script.newCommand()
			cmd.Path, cmd.Dir, cmd.Stderr = shell, t.TempDir(), &stderr
			output, _ := cmd.Output()
			if status := cmd.ProcessState.ExitCode(); string(output) != testCase.output || status != testCase.status || stderr.Len() > 0 {
				t.Errorf("%s, %s: printed %q and %q with status %d, expected %q with %d", shell, testCase.name, output, &stderr, status, testCase.output, testCase.status)
			}
		}
	}
}

func TestParseRejectsInvalidScripts(t *testing.T) {
	for script, expected := range map[string]string{
		"echo 'a":                            "test:1:6",
		"cat <(true)":                        "test:1:",
		"echo `echo \\`true\\` | cat`":       "nested backquotes",
		"# nothing":                          "has no command",
		"true 3>a 4>a 5>a 6>a 7>a 8>a | cat": "two of the descriptors",
	} {
		if _, err := Parse("test", script); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: got %v, expected %q", script, err, expected)
		}
	}
}
