// Ffsrc reads files, globs, URLs and lists of them into one stream with a header.
package main

import (
	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/internal/command"
)

func main() { cli.Main(command.Source()) }
