// Ffkit contains every command, and selects one by the executable's name or by the first argument.
package main

import (
	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/internal/command"
)

func main() { cli.Dispatch(command.Groups()) }
