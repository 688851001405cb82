// Ffmerge concatenates files, or merges sorted files by a key.
package main

import (
	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/internal/command"
)

func main() { cli.Main(command.Merge()) }
