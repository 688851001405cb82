package worker

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/record"
)

// A NameSet is a case-insensitive set of column names.
type NameSet map[string]bool

// NewNameSet returns a set that contains names.
func NewNameSet(names []string) NameSet {
	usedNames := NameSet{}
	for _, name := range names {
		usedNames[strings.ToLower(name)] = true
	}
	return usedNames
}

// AddUnique adds and returns the first of name, name_2, name_3 and so on that is not in the set.
func (usedNames NameSet) AddUnique(name string) string {
	candidate := name
	for n := 2; usedNames[strings.ToLower(candidate)]; n++ {
		candidate = name + "_" + strconv.Itoa(n)
	}
	usedNames[strings.ToLower(candidate)] = true
	return candidate
}

// NewDuplicateColumnError returns the error for a new column whose name is already in t.
func NewDuplicateColumnError(t *record.Table, name string) error {
	return &record.Error{
		File: t.Name, Cause: fmt.Sprintf("there is already a column named %q", name),
		Hint: fmt.Sprintf("give the new one another name with %s", option.Name), Usage: true,
	}
}
