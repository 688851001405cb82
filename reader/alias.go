package reader

import (
	"io/fs"
	"os"
)

// An Alias is the name of an input that is read through another path or through standard input, such
// as a file that ffdrop has moved or downloaded. The name replaces that path in messages, rejects and
// the file column, and its extension affects detection. An aliased file is untrusted: it is not followed
// as a list by its name alone. The zero value matches no file.
type Alias struct {
	File fs.FileInfo
	Name string
}

// getName returns the alias if info describes its file, and otherwise defaultName.
func (a Alias) getName(info fs.FileInfo, defaultName string) string {
	if os.SameFile(info, a.File) {
		return a.Name
	}
	return defaultName
}

// resolveStandardInput returns the input for the operand "-".
func (r *Reader) resolveStandardInput() input {
	in := standardInput
	if r.options.Alias.File != nil && r.options.Stdin == nil {
		info, _ := os.Stdin.Stat() // reading reports the error
		in.name = r.options.Alias.getName(info, in.name)
	}
	return in
}
