package main

import (
	"fmt"
	"net/url"
	"os"
	"time"

	"github.com/ffkit/ffkit/internal/testserver"
)

// smallFilesScript creates $IN.small: 1,000 files of 40 orders each.
const smallFilesScript = `[ -e "$IN.small" ] || head -n 40001 "$IN" | ffpart --by rows --size 40 --to "$IN.small/{}.csv"`

// newTransferJobs returns the SFTP jobs for one round-trip time. $URL refers to the server's directory $SERVED.
func newTransferJobs(roundTrip time.Duration) []job {
	const collect = `mv "$SERVED"/up/* .`
	kinds := []struct {
		name, setup, ffkitScript, batch, collect string
	}{
		{"get", `cp "$IN" "$SERVED/in.csv"`, `ffsrc "$URL/in.csv"`, `get $SERVED/in.csv`, ""},
		{"put", `mkdir "$SERVED/up"`, `ffdst "$URL/up/in.csv" "$IN"`, `put $IN $SERVED/up`, collect},
		{"get-1000", smallFilesScript + `; cp -r "$IN.small" "$SERVED/small"`, `ffsrc "$URL/small/*.csv"`, `get $SERVED/small/*.csv`, ""},
		{
			"put-1000", smallFilesScript + `; mkdir "$SERVED/up"`,
			`ffpart --by pass-through --to "$URL/up/{}.csv" "$IN.small/*.csv"`, `put $IN.small/*.csv $SERVED/up`, collect,
		},
	}
	var transferJobs []job
	for i, k := range kinds {
		hasManyFiles := i >= 2
		newSFTPPeer := func(name, flags string) peer {
			return peer{
				name: name, hasHeader: true, isUnordered: hasManyFiles, isSlow: hasManyFiles && roundTrip > 0,
				script: fmt.Sprintf(`echo "%s" | sftp -q -b - -F /dev/null -i "$FF_IDENTITY" -o IdentitiesOnly=yes -o IdentityAgent=none `+
					`-o UserKnownHostsFile="$FF_KNOWN_HOSTS" -P "$PORT" %s "$LOGIN" >/dev/null`, k.batch, flags),
			}
		}
		j := job{
			name: fmt.Sprintf("sftp-%s-%dms", k.name, roundTrip.Milliseconds()), input: orders, targetRatio: 1,
			isRemote: true, roundTrip: roundTrip, setupScript: k.setup, ffkitScript: k.ffkitScript, collectScript: k.collect,
			peers: []peer{newSFTPPeer("sftp", "")},
		}
		if !hasManyFiles {
			j.peers = append(j.peers, newSFTPPeer("tuned sftp", "-c aes128-gcm@openssh.com -B 261120 -R 64"))
		}
		transferJobs = append(transferJobs, j)
	}
	return transferJobs
}

// startSFTPServer starts OpenSSH on loopback with its files in dir, and returns the environment for its clients.
func startSFTPServer(dir string, roundTrip time.Duration) (*testserver.Server, []string, error) {
	if err := os.Setenv("TMPDIR", dir); err != nil {
		return nil, nil, err
	}
	server, err := testserver.Start(testserver.OpenSSH, testserver.Config{})
	if err != nil {
		return nil, nil, err
	}
	base := server.URL
	if roundTrip > 0 {
		base = server.ProxyURL
		server.Proxy.SetRoundTrip(roundTrip)
	}
	u, err := url.Parse(base)
	if err != nil {
		return server, nil, err
	}
	return server, []string{
		"URL=" + base, "SERVED=" + server.Dir, "PORT=" + u.Port(), "LOGIN=" + server.User + "@" + u.Hostname(),
		"FF_IDENTITY=" + server.Identity, "FF_KNOWN_HOSTS=" + server.KnownHosts, "SSH_AUTH_SOCK=", "HOME=" + dir,
	}, nil
}
