package ftp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os/exec"
	"regexp"
	"strings"
)

// evaluateMatch reports whether all criteria of a Match line hold.
func (c *sshConfig) evaluateMatch(ctx context.Context, args []string) (bool, error) {
	matches := true
	for len(args) > 0 {
		criterion, argument, hasArgument := strings.Cut(args[0], "=")
		criterion, isNegated := strings.CutPrefix(strings.ToLower(criterion), "!")
		args = args[1:]
		if !hasArgument && criterion != "all" && criterion != "canonical" && criterion != "final" {
			if len(args) == 0 {
				return false, fmt.Errorf("the Match criterion %q has no argument", criterion)
			}
			argument, args = args[0], args[1:]
		}
		c.needsFinalPass = c.needsFinalPass || criterion == "final"
		if !matches {
			continue // in particular, exec does not run
		}
		isSatisfied, err := c.evaluateCriterion(ctx, criterion, argument)
		if err != nil {
			return false, err
		}
		matches = isSatisfied != isNegated
	}
	return matches, nil
}

func (c *sshConfig) evaluateCriterion(ctx context.Context, criterion, argument string) (bool, error) {
	patterns := strings.Split(argument, ",")
	switch criterion {
	case "all":
		return true, nil
	case "canonical", "final":
		return c.resolvedHost != "", nil
	case "host":
		return matchPatterns(patterns, c.getHost(), true), nil
	case "originalhost":
		return matchPatterns(patterns, c.destination.host, true), nil
	case "user":
		return matchPatterns(patterns, c.getUser(), false), nil
	case "localuser":
		return matchPatterns(patterns, getLocalUser(), false), nil
	case "tagged":
		return matchPatterns(patterns, c.getValue("tag"), false), nil
	case "sessiontype":
		return matchPatterns(patterns, "subsystem", false), nil
	case "command":
		return matchPatterns(patterns, "sftp", false), nil
	case "localnetwork":
		return matchLocalNetwork(patterns)
	case "exec":
		return c.runMatchCommand(ctx, argument)
	}
	return false, fmt.Errorf("the Match criterion %q is not supported", criterion)
}

// matchPatterns reports whether value matches one of patterns and none of those that start with !.
// Only * and ? are wildcards.
func matchPatterns(patterns []string, value string, ignoreCase bool) bool {
	matched := false
	for _, pattern := range patterns {
		if ignoreCase {
			pattern, value = strings.ToLower(pattern), strings.ToLower(value)
		}
		pattern, isNegated := strings.CutPrefix(pattern, "!")
		expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
		matches, _ := regexp.MatchString("(?s)^"+expression+"$", value) // invalid UTF-8 matches nothing
		if matches && isNegated {
			return false
		}
		matched = matched || matches
	}
	return matched
}

// matchLocalNetwork reports whether a local interface has an address in one of networks.
func matchLocalNetwork(networks []string) (bool, error) {
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		return false, err
	}
	for _, network := range networks {
		prefix, err := netip.ParsePrefix(network)
		if err != nil && net.ParseIP(network) == nil {
			return false, err
		}
		for _, address := range addresses {
			local, _ := netip.ParsePrefix(address.String())
			if prefix.Contains(local.Addr()) || local.Addr().String() == network {
				return true, nil
			}
		}
	}
	return false, nil
}

func (c *sshConfig) runMatchCommand(ctx context.Context, template string) (bool, error) {
	script, err := c.expandCommand(template)
	if err != nil {
		return false, err
	}
	err = newShellCommand(ctx, script).Run()
	exit, hasRun := errors.AsType[*exec.ExitError](err)
	if err == nil || hasRun && exit.Exited() {
		return err == nil, nil
	}
	return false, fmt.Errorf("the Match exec command did not finish: %s", cmp.Or(context.Cause(ctx), err).Error())
}
