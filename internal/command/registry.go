// Package command defines ffkit's commands: the help text, the flags and the operation of each.
package command

import "github.com/ffkit/ffkit/internal/cli"

// Groups returns every command, grouped by job, in the order in which ffkit lists them.
func Groups() []cli.CommandGroup {
	return []cli.CommandGroup{
		{Title: "Read and write", Commands: []cli.Command{Source(), Info(), Destination()}},
		{Title: "Transform records", Commands: []cli.Command{Where(), Map(), Sequence()}},
		{Title: "Order and summarize", Commands: []cli.Command{Sort(), Reverse(), Rank(), Aggregate()}},
		{Title: "Combine", Commands: []cli.Command{Join(), Lookup(), Merge()}},
		{Title: "Split", Commands: []cli.Command{Route(), Partition()}},
		{Title: "Run jobs", Commands: []cli.Command{Drop(), Run()}},
	}
}
