// Ffrun runs a workflow of pipelines and other tasks.
package main

import (
	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/internal/command"
)

func main() { cli.Main(command.Run()) }
