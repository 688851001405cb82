// Ffpart splits records into partitions, processes them in parallel, and merges the results.
package main

import (
	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/internal/command"
)

func main() { cli.Main(command.Partition()) }
