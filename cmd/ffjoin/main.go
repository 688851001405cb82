// Ffjoin joins the input with a file by key.
package main

import (
	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/internal/command"
)

func main() { cli.Main(command.Join()) }
