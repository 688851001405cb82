package flow

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/ffkit/ffkit/internal/job"
	"github.com/ffkit/ffkit/internal/lazyregexp"
)

var shellAssignmentPattern = lazyregexp.New(`(\w+)=(?:'([^']*)'|"([^"$]*)"|([^\s'"$;]+))`)

// listSecretCandidates returns, as NAME=VALUE, every variable that may hold a password that t could print.
func listSecretCandidates(t *task, settings map[string]string) []string {
	env := os.Environ()
	for name, value := range settings {
		env = append(env, name+"="+value)
	}
	// A script may contain a connection string, or set a password itself.
	env = append(env, "script="+t.source)
	for _, match := range shellAssignmentPattern().FindAllStringSubmatch(t.source, -1) {
		env = append(env, match[1]+"="+strings.Join(match[2:], ""))
	}
	return env
}

func (r *run) listSecrets(t *task) []string { return listSecretCandidates(t, r.getTaskValues(t)) }

// redactOutcome returns o without passwords, for the journal and the log. Persistent variables are never redacted.
func (r *run) redactOutcome(t *task, o outcome) outcome {
	if o.Note == "" && len(o.Assigned) == 0 {
		return o
	}
	secrets, assigned := r.listSecrets(t), o.Assigned
	o.Note, o.StderrTail = job.Redact(o.Note, secrets), job.Redact(o.StderrTail, secrets)
	o.Assigned, o.secretValues = valueMap{}, valueMap{}
	for name, value := range assigned {
		if slices.Contains(r.persistentNames, name) || !job.IsSecret(name, value) && !job.ContainsPassword(value, secrets) {
			o.Assigned[name] = value
		} else {
			o.secretValues[name] = value
		}
	}
	o.SecretNames = slices.Sorted(maps.Keys(o.secretValues))
	return o
}
