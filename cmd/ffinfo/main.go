// Ffinfo reports the layout, column types, bad rows and first records of files.
package main

import (
	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/internal/command"
)

func main() { cli.Main(command.Info()) }
