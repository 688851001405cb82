// Ffrank keeps the top or bottom records of each group.
package main

import (
	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/internal/command"
)

func main() { cli.Main(command.Rank()) }
