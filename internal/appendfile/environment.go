package appendfile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// LoopVariablePrefix starts the names of the environment variables that hold the current values of
// the variables of the enclosing shell loops.
const LoopVariablePrefix = "FF_LOOP_"

// InputsVariable names the environment variable that lists the words of a script that may name the input
// files of the current pipeline. InputSeparator ends each word.
const (
	InputsVariable = "FF_INPUTS"
	InputSeparator = "\x1f"
)

// FormatEnvEntry returns the environment entry that passes the attempt to child processes.
func (a *Attempt) FormatEnvEntry() string { return fmt.Sprintf("FF_ATTEMPT=%d:%s", a.Key, a.Dir) }

// ParseAttempt returns the attempt that a command belongs to, or nil if there is none. environ is the
// command's environment, as NAME=value entries, and args excludes the program name.
func ParseAttempt(environ, args []string) *Attempt {
	keyText, dir, _ := strings.Cut(lookUpVariable(environ, "FF_ATTEMPT"), ":")
	key, err := strconv.ParseInt(keyText, 10, 64)
	if err != nil || dir == "" {
		return nil
	}
	iteration, loopValues := parseLoopVariables(environ)
	inputs := strings.FieldsFunc(lookUpVariable(environ, InputsVariable), func(r rune) bool { return string(r) == InputSeparator })
	return &Attempt{
		Dir: dir, Key: key, Scope: lookUpVariable(environ, "FF_PARTITION"), Runner: lookUpVariable(environ, "FF_RUNNER"),
		Iteration: iteration, Arguments: slices.Concat(loopValues, inputs, args),
	}
}

// ResolveBatch returns the batch name that environ gives for the state file at path, if any, and the
// result of [ParseAttempt]. Each use of that state in one attempt gets a distinct name.
func ResolveBatch(path string, environ, args []string) (name string, attempt *Attempt, err error) {
	name = lookUpVariable(environ, "FF_BATCH")
	attempt = ParseAttempt(environ, args)
	if name == "" || attempt == nil {
		return name, nil, nil
	}
	useID, err := attempt.nextUseID(path)
	return name + useID, attempt, err
}

// lookUpVariable returns the first value of name in environ, or "".
func lookUpVariable(environ []string, name string) string {
	for _, entry := range environ {
		if entryName, value, _ := strings.Cut(entry, "="); entryName == name {
			return value
		}
	}
	return ""
}

// parseLoopVariables returns the identity of the current loop iteration, and the loop variables' values.
func parseLoopVariables(environ []string) (iteration string, values []string) {
	for _, entry := range slices.Sorted(slices.Values(environ)) {
		if strings.HasPrefix(entry, LoopVariablePrefix) {
			_, value, _ := strings.Cut(entry, "=")
			iteration += entry + "\x00"
			values = append(values, value)
		}
	}
	return iteration, values
}
