package command

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/ffkit/ffkit/ops"
)

// writtenPartitions records which partitions a run has opened.
type writtenPartitions struct {
	lastNumber int
	names      map[string]bool // by getPartitionKey; nil unless stale value partitions are removed
}

func (p *partitionPlan) trackPartition(part ops.Part) {
	p.written.lastNumber = max(p.written.lastNumber, part.Number)
	if p.removeStale && p.partition.By == ops.Value {
		if p.written.names == nil {
			p.written.names = map[string]bool{}
		}
		p.written.names[p.getPartitionKey(part.Name)] = true
	}
}

// getPartitionKey folds the case of a remote name, because the server may treat both cases as one file.
func (p *partitionPlan) getPartitionKey(name string) string {
	if p.session.IsURL(p.targetPattern) {
		return strings.ToLower(name)
	}
	return name
}

// removeStalePartitions schedules the removal of the files that an earlier run left under --to.
func (p *partitionPlan) removeStalePartitions() error {
	isNumbered := p.partition.By != ops.Value
	switch {
	case p.targetPattern == "" || !isNumbered && !p.removeStale:
		return nil
	case !p.removeStale:
		return p.session.RemoveNumberedPartitions(p.targetPattern, p.written.lastNumber)
	case isNumbered:
		return p.session.RemoveMatchingPartitions(p.targetPattern, func(text string) bool {
			number, err := strconv.Atoi(text)
			return err == nil && strconv.Itoa(number) == text && number > p.written.lastNumber
		})
	}
	valueName := regexp.MustCompile(`^[\pL\pN\pM_+@=%,][\pL\pN\pM_+@=%,~. -]*$`)
	return p.session.RemoveMatchingPartitions(p.targetPattern, func(text string) bool {
		return valueName.MatchString(text) && !p.written.names[p.getPartitionKey(text)]
	})
}
