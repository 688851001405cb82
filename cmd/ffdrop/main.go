// Ffdrop runs a script once on each complete file of a drop directory.
package main

import (
	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/internal/command"
)

func main() { cli.Main(command.Drop()) }
