// Ffroute routes records to several targets.
package main

import (
	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/internal/command"
)

func main() { cli.Main(command.Route()) }
