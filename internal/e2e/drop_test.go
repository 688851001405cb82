package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/ffkit/ffkit/internal/testserver"
)

// runDropTest runs test on a local directory and on every server, including those with only basic commands.
// It then checks that no file in the fixture or the home directory contains the password.
func runDropTest(t *testing.T, test func(*fixture)) {
	runAndCheck := func(s *fixture) {
		s.writeFile("in/a.csv", "id\n1\n")
		s.writeFile("in/b.csv", "id\n2\n")
		test(s)
		if s.server != nil && s.server.Password != "" {
			s.assertOutput(`grep -rl "$FF_PASSWORD" . $D || :; find . $D -name "*$FF_PASSWORD*" -o -type l -exec ls -l {} + | grep "$FF_PASSWORD" || :`, "")
		}
	}
	t.Parallel()
	t.Run("default", func(t *testing.T) { runOnAllBackends(t, runAndCheck) })
	t.Run("basic", func(t *testing.T) { runOnKinds(t, inProcessKinds[:2], testserver.Config{Basic: true}, runAndCheck) })
}

// assertDropFails asserts that script exits with status 1 and prints message on stderr.
func (s *fixture) assertDropFails(script, message string) {
	s.Helper()
	_, stderr, err := s.runScript(script)
	if exit, ok := err.(*exec.ExitError); !ok || exit.ExitCode() != 1 || !strings.Contains(stderr, message) { //nolint:errorlint // it is not wrapped
		s.Errorf("%s\nexits with %v and prints %q, expected status 1 and %q", script, err, stderr, message)
	}
}

const (
	dropCommand = `ffdrop $S/in --settle 0s `
	appendFlag  = ` --run 'ffdst --append all.csv'`
)

func TestDropArchivesLocallyOrRemotely(t *testing.T) {
	runDropTest(t, func(s *fixture) {
		s.writeFile("in/c.csv.part", "id\n9")
		s.writeFile("in/sub/d.csv", "id\n9\n")
		s.assertOutput(dropCommand+`--archive $S/done`+appendFlag+`; cat all.csv; ls $D/done; ls $D/in`, "id\n1\n2\na.csv\nb.csv\nc.csv.part\nsub\n")
		s.writeFile("in/a.csv", "id\n1\n")
		s.assertOutput(dropCommand+`--archive $U/done`+appendFlag+`; cat all.csv $D/done/a.2*Z-*.csv`, "id\n1\n2\n1\nid\n1\n")
		s.writeFile("in/a.csv", "id\n3\n")
		s.assertOutput(dropCommand+`--archive here`+appendFlag+`; tail -n 1 all.csv; cat here/a.csv; ls -A $D/in | grep -vx .ffdrop`, "3\nid\n3\nc.csv.part\nsub\n")
		s.assertOutput(`mkdir up; echo id >up/e.csv; ffdrop up --settle 0s --archive $S/new/up --run true; ls up; cat $D/new/up/e.csv`, "id\n")
	})
}

func TestDropArchivesOriginalIfScriptModifiesCopy(t *testing.T) {
	runOnServers(t, func(s *fixture) {
		s.writeFile("in/a.csv", "a\n")
		s.writeFile("in/b.csv", "b\n")
		s.assertOutput(dropCommand+`--archive here --run 'case $FF_NAME in a*) echo more >>"$FF_FILE";; *) rm "$FF_FILE";; esac'; cat here/*; ls -A $D/in`, "a\nb\n")
	})
}

func TestDropWithoutArchiveRecordsProcessedFiles(t *testing.T) {
	runDropTest(t, func(s *fixture) {
		s.assertOutput(`for _ in 1 2 3; do ffdrop $S/in --settle 100ms`+appendFlag+`; done; cat all.csv; ls $D/in`, "id\n1\n2\na.csv\nb.csv\n")
		s.writeFile("in/a.csv", "id\n3\n")
		s.writeFile("in/c.csv", "id\n4\n")
		s.assertOutput(`touch -t 202001020304 $D/in/a.csv; ffdrop $U/in --match '[!a]*' --status | cut -d, -f1,2`, "status,name\ndone,a.csv\ndone,b.csv\nwaiting,c.csv\n")
		s.assertOutput(dropCommand+appendFlag+`; cat all.csv`, "id\n1\n2\n3\n4\n")
	})
}

func TestDropConsumesEachMarkerOnce(t *testing.T) {
	for _, archive := range []string{"", " --archive $S/done"} {
		t.Run(archive, func(t *testing.T) {
			runDropTest(t, func(s *fixture) {
				drop := `ffdrop $S/in --marker .ok` + archive
				s.writeFile("in/a.csv.ok", "")
				s.assertDropFails(drop+` --run 'ffdst --append all.csv; false'`, "a.csv: the script failed")
				s.assertOutput(`ls $D/in`, "a.csv\na.csv.ok\nb.csv\n")
				// The next file starts to arrive while the script runs.
				s.assertOutput(drop+` --run 'ffdst --append all.csv; printf "id\n10" >$D/in/a.csv'; `+drop+appendFlag+`; cat all.csv; ls $D/in`, "id\n1\na.csv\nb.csv\n")
				for range 2 {
					s.requireNoError(os.Remove(s.dir + "/in/a.csv"))
					s.writeFile("in/a.csv", "id\n100\n")
					s.writeFile("in/a.csv.ok", "")
					s.assertOutput(drop+appendFlag+`; touch $D/in/a.csv; test ! -e $D/in/a.csv.ok`, "")
				}
				s.assertOutput(`cat all.csv`, "id\n1\n100\n100\n")
			})
		})
	}
}

func TestDropMovesFailedFiles(t *testing.T) {
	for _, flags := range []string{"--failed $S/bad", "--failed $D/bad", "--failed $S/bad --archive $S/done", "--failed $D/bad --archive $D/done"} {
		t.Run(flags, func(t *testing.T) {
			runDropTest(t, func(s *fixture) {
				s.assertDropFails(dropCommand+flags+` --run 'ffdst --append all.csv; [ $FF_NAME = b.csv ] || { echo "no $S $FF_PASSWORD" >&2; exit 3; }' 2>messages ||
					{ grep ^ffdrop messages >&2; rm messages; exit 1; }`, "a.csv: the script failed (exit status 3); it is now ")
				s.assertOutput(`cat all.csv $D/bad/a.csv; grep -c -e '^reason: .*status 3' -e '^no ' $D/bad/a.csv.reason.txt; test ! -e $D/in/a.csv`, "id\n1\n2\nid\n1\n2\n")
				s.assertOutput(dropCommand+flags+appendFlag+`; ffdrop $S/in --status | cut -d, -f1,2`, "status,name\nfailed,a.csv\ndone,b.csv\n")
			})
		})
	}
}

func TestDropResumesAfterKill(t *testing.T) {
	for _, archive := range []string{"", "--archive $S/done", "--archive $D/done"} {
		t.Run(archive, func(t *testing.T) {
			runDropTest(t, func(s *fixture) {
				drop := dropCommand + archive + ` --run 'ffdst --append all.csv; [ -e killed ] || { touch killed; kill -KILL $PPID; exit; }; ffdst --append second.csv "$FF_FILE"'`
				if _, _, err := s.runScript(drop); err == nil {
					s.Fatal("it was not killed")
				}
				s.writeFile("in/a.csv", "id\n11\n")
				s.assertOutput(drop+`; cat all.csv second.csv; ls -A $D/in | grep -c ffdrop- || :`, "id\n1\n11\n2\nid\n1\n11\n2\n0\n")
				if archive != "" {
					s.assertOutput(`cat $D/done/a.csv $D/done/a.2*.csv; ls $D/in`, "id\n1\nid\n11\n")
				}
			})
		})
	}
}

func TestDropAcceptsSpecialNamesAndSkipsSymlinks(t *testing.T) {
	names := []string{"-n", "a b#%20[1]*?.csv", "x@y:z", "$(touch oops)", "é", strings.Repeat("n", 255)}
	runOnAllBackends(t, func(s *fixture) {
		// The in-process FTP server lists a symlink as a regular file, so there the symlink must be dangling.
		if s.server == nil || s.server.Kind != testserver.FTP && s.server.Kind != testserver.FTPS {
			s.writeFile("outside", "")
		}
		for range 2 {
			for _, name := range names {
				s.writeFile("in/"+name, name)
			}
			s.assertOutput(`ln -sf ../outside $D/in/link; `+dropCommand+`--archive $S/done --run 'test "$(cat)" = "$FF_NAME"'; ls $D/in; test ! -e oops`, "link\n")
		}
		s.assertOutput(`ls $D/done | grep -c ''`, "12\n")
	})
}

func TestDropWatchesAServer(t *testing.T) {
	runDropTest(t, func(s *fixture) {
		s.assertOutput(`mkfifo seen; exec 3<>seen
			ffdrop $S/in --watch --poll 50ms --settle 50ms --archive $S/done --run 'echo $FF_NAME >seen' 2>/dev/null &
			next() { read -r name <&3; echo $name; }
			next; next; echo id >$D/in/.c; chmod 666 $D/in/.c; mv $D/in/.c $D/in/c.csv; next
			kill $!; wait $! 2>/dev/null || echo $?`, "a.csv\nb.csv\nc.csv\n143\n")
	})
}

// FTP cannot express a name that contains CR or LF.
func TestDropIsNotBlockedByANameThatCannotBeFetched(t *testing.T) {
	runDropTest(t, func(s *fixture) {
		s.writeFile("in/a\nb.csv", "id\n3\n")
		s.writeFile("in/a\rb.csv", "id\n3\n")
		if s.server != nil && s.server.Kind.Scheme() != "sftp" {
			s.assertDropFails(dropCommand+`--archive $S/done`+appendFlag, `in/a\rb.csv: `)
			s.assertOutput(`cat all.csv`, "id\n1\n2\n")
		} else {
			s.assertOutput(dropCommand+`--archive $S/done`+appendFlag+`; cat all.csv`, "id\n3\n3\n1\n2\n")
		}
	})
}

func TestDropReportsRenameFailureAndKeepsFile(t *testing.T) {
	runOnKinds(t, inProcessKinds, testserver.Config{RefuseRename: true}, func(s *fixture) {
		s.writeFile("in/a.csv", "id\n1\n")
		s.assertFails(dropCommand+`--archive $S/done`+appendFlag, "cannot move it to a staging path")
		s.assertOutput(dropCommand+appendFlag+`; cat all.csv`, "id\n1\n")
	})
}

func TestDropMovesUnreadableFileToFailed(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"", "--archive done", "--archive done --skip-duplicates"} {
		dir, err := os.MkdirTemp("", "ffkit-drop-") //nolint:usetesting // another user needs access to it
		s := &fixture{T: t, dir: dir, home: dir}
		s.requireNoError(err)
		t.Cleanup(func() { s.requireNoError(os.RemoveAll(dir)) })
		program, err := os.ReadFile(filepath.Join(binDir, "ffdrop"))
		s.requireNoError(err)
		s.writeFile("ffdrop.bin", string(program))
		cmd := s.newCommand(`cp ffdrop.bin ffdrop; chmod +x ffdrop; mkdir in; echo a >in/a; echo b >in/b; chmod 0 in/a
			./ffdrop in --settle 0s --failed bad --run cat ` + flags + ` || grep reason: bad/a.reason.txt; ls bad`)
		if os.Geteuid() == 0 { // root can read any file
			const nobody = 65534
			s.requireNoError(os.Chown(dir, nobody, nobody))
			cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		}
		if out, err := cmd.Output(); err != nil || string(out) != "b\nreason: cannot read it: permission denied\na\na.reason.txt\n" {
			t.Errorf("with %q it prints %q (%v)", flags, out, err)
		}
	}
}

func TestDropKeepsAFileThatTheServerDeletesAfterItsDownload(t *testing.T) {
	for _, archive := range []string{"", "--archive done", "--archive $S/done"} {
		t.Run(archive, func(t *testing.T) {
			runOnKinds(t, inProcessKinds[:2], testserver.Config{DeleteAfterDownload: true}, func(s *fixture) {
				drop := dropCommand + archive
				s.writeFile("in/a.csv", "id\n1\n")
				s.assertDropFails(drop+` --run 'ffdst --append all.csv; false'`, "it waits for the next run in ")
				s.writeFile("in/b.csv", "id\n2\n")
				s.assertOutput(drop+appendFlag+`; cat all.csv; ls -A $D/in`, "id\n1\n2\n")
				s.writeFile("in/c.csv", "id\n3\n")
				s.assertDropFails(drop+` --failed bad --run false`, "it is now bad/c.csv")
				s.assertOutput(`cat bad/c.csv; find .local -name '*.csv'`, "id\n3\n")
				if archive != "" {
					s.assertOutput(`test -d done || cd $D; cat done/*`, "id\n1\nid\n2\n")
				}
			})
		})
	}
}

func TestDropRecoveryRetriesFailedFiles(t *testing.T) {
	for _, flags := range []string{"--failed bad", "--failed $S/bad", "--failed bad --archive $S/done", "--failed $S/bad --archive done"} {
		t.Run(flags, func(t *testing.T) {
			runOnKinds(t, []testserver.Kind{testserver.SFTP, "local"}, testserver.Config{}, func(s *fixture) {
				s.writeFile("in/a.csv", "id\n1\n")
				s.writeFile("load.sh", dropCommand+flags+` --run 'ffdst --append all.csv; test -e ready'`)
				s.assertDropFails(`ffrun -c 'sh $D/load.sh'`, "it is now ")
				s.assertOutput(`touch ready; ffrun --recover -c 'sh $D/load.sh'; sh $D/load.sh; cat all.csv; find . $D -name 'a.csv*' | grep -Ec '/(in|done)/a.csv$'; find . $D -path '*/bad/*'`, "id\n1\n1\n")
			})
		})
	}
}

func TestDropKeepsRejectsInItsOwnDirectory(t *testing.T) {
	runOnAllBackends(t, func(s *fixture) {
		s.writeFile("in/a.csv", "id,n\n1,x\n2,5\n")
		s.writeFile("in/b.csv", "id,n\n3,7\n")
		s.writeFile("in/c.csv", "id,n\n4,6\n5,\"y,z\"\n")
		drop := dropCommand + `--jobs 2 --run 'ffmap -e "m = n * 2" --rejects $S/in/bad.csv -o $S/in/$FF_NAME.out; test -e ready'`
		s.assertDropFails(drop, "3 of the files")
		s.assertOutput(`touch ready; `+drop+`; `+drop+`; cut -d, -f1,2 $D/in/bad.csv | sed "s|^$U/||" | sort; ls $D/in | grep -c ''`, "file,line\nin/a.csv,2\nin/c.csv,3\n7\n")
	})
}

func TestDropMergesRemoteRejectsInEveryFormat(t *testing.T) {
	for _, name := range []string{"bad.jsonl", "bad.tsv", "bad.jsonl.gz"} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t, testserver.SFTP, testserver.Config{})
			s.assertOutput(`mkdir in; printf 'id,n\n1,"x,\ny"\n2,5\n' >in/a.csv; printf 'id,n\n3,7\n4,z\n' >in/b.csv
				script='for target in $U/`+name+` local-`+name+`; do ffmap -e "m = n * 2" --rejects $target -o /dev/null $FF_FILE; done; test -e ready'
				ffdrop in --settle 0s --run "$script" 2>/dev/null || touch ready; ffdrop in --settle 0s --run "$script"
				gzip -cdf $D/`+name+` >remote; gzip -cdf local-`+name+` | diff - remote; grep -c in/ remote`, "2\n")
		})
	}
}

func TestDropFilesAreNoMoreReadableThanTheirSource(t *testing.T) {
	for _, flags := range []string{"--failed bad", "--failed bad --archive done"} {
		t.Run(flags, func(t *testing.T) {
			runOnKinds(t, []testserver.Kind{testserver.SFTP, testserver.FTP, "local"}, testserver.Config{}, func(s *fixture) {
				s.writeFile("in/private", "a\n")
				s.writeFile("in/public", "b\n")
				private, public := "-rw-------\n", "-rw-r--r--\n"
				if s.server != nil && s.server.Kind == testserver.FTP {
					public = private // FTP reports no permissions
				}
				s.assertOutput(`umask 022; chmod 600 $D/in/private; chmod 644 $D/in/public; mkdir state
					print_modes() { ls -l "$@" | cut -c1-10; }
					`+dropCommand+flags+` --state state --run 'ls -l "$FF_FILE" | cut -c1-10; false' 2>/dev/null || print_modes bad/private* bad/public* state/ledger`,
					private+public+private+private+public+public+private)
			})
		})
	}
}

func TestDropCreatesDirectoriesAsPrivateAsItsOwn(t *testing.T) {
	t.Parallel()
	s := newFixture(t, "local", testserver.Config{})
	s.writeFile("in/a", "a\n")
	s.assertOutput(`umask 022; chmod 700 $D/in; `+dropCommand+`--archive done --run true; ls -ld done | cut -c1-10`, "drwx------\n")
}

func TestDropUploadsAPrivateFileAsPrivate(t *testing.T) {
	t.Parallel()
	s := newFixture(t, testserver.SFTP, testserver.Config{})
	s.assertOutput(`mkdir in; echo a >in/a; chmod 600 in/a
		ffdrop in --settle 0s --failed $S/bad --run false 2>/dev/null || ls -l $D/bad/* | cut -c1-10`, "-rw-------\n-rw-------\n")
}
