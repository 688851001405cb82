package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ffkit/ffkit/internal/testserver"
)

const fourOrders = "id,item\n1,a\n2,b\n3,c\n4,d\n"

func (s *fixture) writeOrders() {
	s.writeFile("out/orders-1.csv", "id,item\n1,a\n2,b\n")
	s.writeFile("out/orders-2.csv", "item;id\nc;3\nd;4\n")
	s.writeFile("all.csv", fourOrders)
}

func TestURLsWorkAsInputs(t *testing.T) {
	runOnAllBackends(t, func(s *fixture) {
		s.writeOrders()
		s.writeFile("out/a.lst", "# today\r\n\r\n orders-1.csv \r\n"+s.dir+"/out/*-2.csv\r\n")
		s.writeFile("out/bad.lst", "orders-1.csv\ngone-1\ngone-2\ngone-*\n")
		s.writeFile("a b#%20[1].csv", fourOrders)
		for _, script := range []string{
			`ffsrc $U/out/orders-1.csv $U/out/orders-2.csv`,
			`ffsrc "$U/o*/orders-?.csv"`,
			`ffsrc "$U/a b#%20[1].csv"`,
			`ffsrc --indirect $U/out/a.lst`,
			`FF_PASSWORD= ffsrc --indirect $S/out/a.lst`,
			`printf '%s\n' $U/out/orders-1.csv "$U/out/*2.csv" >mine.lst; ffsrc mine.lst`,
			`echo $U/all.csv | ffsrc --indirect -`,
			`ffmerge -k id "$U/out/*.csv"`,
		} {
			s.assertOutput(script, fourOrders)
		}
		s.assertFails(`ffsrc --indirect $S/out/bad.lst`, "bad.lst:2: ")
		s.assertFails(`ffsrc "$S/*.none"`, "no file matches")
		s.assertFails(`ffsrc $S/out`, "is a directory")
	})
}

func TestURLsWorkAsTargets(t *testing.T) {
	runOnAllBackends(t, func(s *fixture) {
		s.writeOrders()
		s.assertOutput(`ffsort -k id -o $U/sorted.csv $U/all.csv; cat $D/sorted.csv`, fourOrders)
		s.assertOutput(`ffrev -o $U/sorted.csv $U/sorted.csv; ffrev $D/sorted.csv`, fourOrders)
		s.assertOutput(`ffsrc $U/all.csv | ffdst --done-marker .done $U/a.gz; gzip -dc $D/a.gz; cat $D/a.gz.done`, fourOrders)
		s.assertOutput(`ffroute --odd $U/odd --even $U/even $U/all.csv; cat $D/odd $D/even`, "id,item\n1,a\n3,c\nid,item\n2,b\n4,d\n")
		s.assertOutput(`ffpart --by rows --size 1 --to "$S/p{}.zst" --merge list -o $S/p.lst $U/all.csv; ffsrc --indirect $U/p.lst; sed "s|^$D/||" $D/p.lst`,
			fourOrders+"p1.zst\np2.zst\np3.zst\np4.zst\n")
		s.assertOutput(`ffpart --by value -k item --to "$S/v{}" --merge list -o v.lst $U/all.csv; ffsrc v.lst; sed "s|^$U||" v.lst`,
			fourOrders+"/va\n/vb\n/vc\n/vd\n")
	})
}

func TestListOfCompressedFilesBecomesOneMergedTarget(t *testing.T) {
	runOnAllBackends(t, func(s *fixture) {
		s.writeTable("big.csv", 30000)
		s.writeFile("in.lst", "*.gz\n*.zst\n*.s2\n")
		s.assertOutput(`ulimit -n 32; ffpart -n 3 --to 'p{}' big.csv; ffdst $U/1.gz p1; ffdst $U/2.zst p2; ffdst $U/3.s2 p3`, "")
		for _, by := range []string{"hash -k name -n 2", "pass-through"} {
			s.assertOutput(`ulimit -n 32; rm -f $D/all.csv.gz
				ffpart --indirect $U/in.lst --by `+by+` --each 'ffsort -k id' --merge sorted --merge-key id -o $U/all.csv.gz
				gzip -dc $D/all.csv.gz | cmp - big.csv`, "")
		}
	})
}

func TestManyFilesShareFewConnections(t *testing.T) {
	runOnServers(t, func(s *fixture) {
		s.writeTable("t.csv", 60)
		for _, script := range []string{
			`ffpart --by rows --size 1 --to "$U/p/{}.csv" --merge list -o $U/p.lst t.csv`,
			`ffsrc --indirect $U/p.lst | cmp - t.csv`,
			`ffmerge -k id "$U/p/*.csv" | cmp - t.csv`,
		} {
			limit, before := 4, s.server.LoginCount()
			if s.server.Kind.Scheme() == "sftp" {
				limit = 1
			}
			s.assertOutput("ulimit -n 32; "+script, "")
			if n := s.server.LoginCount() - before; n > limit {
				s.Errorf("%s logs in %d times, expected at most %d", script, n, limit)
			}
		}
	})
}

func TestInterruptedAndStalledTransfers(t *testing.T) {
	runOnServers(t, func(s *fixture) {
		const faultOffset = 500 << 10
		s.writeTable("big.csv", 200000)
		s.writeFile("old.csv", fourOrders)
		proxy := s.server.Proxy
		proxy.DisconnectAfter(faultOffset)
		s.assertOutput(`ffsrc $P/big.csv | cmp - big.csv`, "")
		proxy.DisconnectAfter(faultOffset)
		s.assertFails(`ffdst --retries 0 $D/old.csv $P/big.csv`, "big.csv: ")
		proxy.DisconnectAfter(faultOffset)
		s.assertFails(`ffdst $P/old.csv big.csv`, "the upload was interrupted")
		proxy.StallAfter(faultOffset)
		s.assertFails(`ffdst --timeout 1s $D/old.csv $P/big.csv`, "--timeout")
		// The temporary file of a stalled upload cannot be reached, so only the target is checked.
		proxy.StallAfter(faultOffset)
		s.assertOutput(`ffdst --timeout 1s $P/old.csv big.csv 2>said || grep -q -e --timeout said; cat $D/old.csv`, fourOrders)
	})
}

func TestNoRename(t *testing.T) {
	runOnKinds(t, inProcessKinds, testserver.Config{RefuseRename: true}, func(s *fixture) {
		s.writeTable("big.csv", 10000)
		s.writeFile("old.csv", fourOrders)
		s.assertFails(`ffdst --done-marker .done $U/old.csv big.csv`, "--no-rename")
		s.assertFails(`(cat big.csv; echo '"open') | ffdst --no-rename $U/old.csv`, "never closed")
		s.assertOutput(`ffdst --no-rename --done-marker .done $U/old.csv big.csv; cmp big.csv $D/old.csv; ls -A $D`, "big.csv\nold.csv\nold.csv.done\n")
	})
}

func TestBadInputChangesNoTarget(t *testing.T) {
	runOnAllBackends(t, func(s *fixture) {
		s.writeTable("big.csv", 50000)
		s.writeFile("1.csv", fourOrders)
		s.assertOutput(`ffdst whole.gz big.csv; dd if=whole.gz of=$D/cut.gz bs=1000 count=400 2>/dev/null`, "")
		s.assertFails(`ffdst $S/1.csv $S/cut.gz`, "truncated")
		s.assertFails(`ffpart -n 2 --each 'cat; test $FF_PARTITION = 1' --to "$S/{}.csv" --done-marker .done $S/big.csv`, "partition 2")
		s.assertFails(`ffmerge -k name -o $S/1.csv $S/big.csv $S/big.csv`, "big.csv:")
		s.assertFails(`ffroute --odd $S/1.csv --even $U/./1.csv big.csv`, "two targets are the same file")
		if s.server != nil {
			s.assertFails(`ffroute --odd $U/1.csv --even $(echo $U | sed s/ftp/FTP/)/1.csv big.csv`, "two targets are the same file")
			s.assertFails(`ffsrc https://me:$FF_PASSWORD@${U#*@}`, "not an ftp://")
			s.assertFails(`ffdst https://me:$FF_PASSWORD@${U#*@} big.csv`, "not an ftp://")
		}
	})
}

func TestFullRemoteDiskChangesNoTarget(t *testing.T) {
	runOnKinds(t, testserver.ListKinds(), testserver.Config{MaxFileSize: 128 << 10}, func(s *fixture) {
		s.writeTable("big.csv", 50000)
		s.writeFile("old.csv", fourOrders)
		s.assertFails(`ffroute --header $S/old.csv --body $S/body.csv big.csv`, "body.csv: ")
		s.assertFails(`ffdst $S/new.gz big.csv`, "new.gz: ")
	})
}

func TestSignalRemovesTheUpload(t *testing.T) {
	runOnServers(t, func(s *fixture) {
		s.writeFile("old.csv", fourOrders)
		before := s.readAllFiles()
		cmd := s.newCommand(`exec ffdst $U/old.csv`)
		stdin, err := cmd.StdinPipe()
		s.requireNoError(err)
		s.requireNoError(cmd.Start())
		for started := []string(nil); started == nil; started, _ = filepath.Glob(s.dir + "/.old.csv.*") {
			_, err = stdin.Write([]byte(strings.Repeat("1,2\n", 50000)))
			s.requireNoError(err)
		}
		s.requireNoError(cmd.Process.Signal(syscall.SIGTERM))
		if err := cmd.Wait(); err == nil || !strings.Contains(err.Error(), "terminated") {
			s.Errorf("ffdst ends with %v, expected termination by the signal", err)
		}
		s.assertUnchanged(before)
	})
}

func TestSignalWaitsForTheRenames(t *testing.T) {
	t.Parallel()
	s := newFixture(t, testserver.SFTP, testserver.Config{})
	s.writeTable("t.csv", 64)
	s.server.Proxy.SetRoundTrip(20 * time.Millisecond)
	cmd := s.newCommand(`exec ffpart --by rows --size 1 --to "$P/p/{}" t.csv`)
	s.requireNoError(cmd.Start())
	ended := make(chan struct{}, 1)
	go func() {
		_ = cmd.Wait() // it exits on the signal, or just before it
		ended <- struct{}{}
	}()
	for first := []string(nil); first == nil && len(ended) == 0; first, _ = filepath.Glob(s.dir + "/p/[0-9]*") {
		time.Sleep(time.Millisecond)
	}
	_ = cmd.Process.Signal(syscall.SIGTERM) // it may have finished
	<-ended
	s.assertOutput(`ls -A $D/p | grep -c '^[0-9]'`, "64\n")
}

func TestUntrustedServersAreRejected(t *testing.T) {
	runOnServers(t, func(s *fixture) {
		s.writeOrders()
		switch s.server.Kind.Scheme() {
		case "sftp":
			s.assertFails(`: >none; ffdst --known-hosts none $S/all.csv $D/out/orders-1.csv`, "SHA256:")
			other := newFixture(s.T, testserver.SFTP, testserver.Config{})
			s.assertFails(`key=$(head -n 1 `+other.server.KnownHosts+` | cut -d ' ' -f 2-)
				cut -d ' ' -f 1 $FF_KNOWN_HOSTS | sed "s|\$| $key|" >changed
				ffdst --known-hosts changed $S/all.csv $D/out/orders-1.csv`, "changed")
		case "ftps":
			s.assertFails(`SSL_CERT_FILE= ffdst $S/all.csv $D/out/orders-1.csv`, "--ca-file")
		}
		s.assertOutput(`ca=$SSL_CERT_FILE; SSL_CERT_FILE= ffsrc ${ca:+--ca-file $ca} $U/all.csv`, fourOrders)
	})
}

func TestPasswordIsSentToOneServerOnly(t *testing.T) {
	runOnKinds(t, inProcessKinds, testserver.Config{}, func(s *fixture) {
		s.writeOrders()
		s.assertFails(`FF_PASSWORD=x$FF_PASSWORD ffsrc $U/all.csv $U/out/orders-1.csv`, "FF_PASSWORD")
		if n := s.server.LoginCount(); n > 2 {
			s.Errorf("a wrong password was tried %d times", n)
		}
		// The proxy is another server that would accept the password, if it were sent.
		s.assertOutput(`echo $U/all.csv >u.lst; echo $P/all.csv >p.lst; cat u.lst p.lst >both.lst`, "")
		s.assertFails(`ffsrc $U/all.csv $P/all.csv`, "FF_PASSWORD")
		s.assertFails(`ffsrc both.lst`, "both.lst:1: ")
		s.assertFails(`ffsrc --indirect u.lst p.lst`, "u.lst:1: ")
		s.assertFails(`ffsrc p.lst -o $U/new.csv`, "p.lst:1: ")
		s.assertOutput(`echo "machine 127.0.0.1 login tester password $FF_PASSWORD" >.netrc; chmod 600 .netrc
			FF_PASSWORD= ffdst $P/new.csv $U/all.csv; cat $D/new.csv`, fourOrders)
		s.assertOutput(`ffpart --stats -n 1 --each 'cat; tr "\0" , </proc/$$/cmdline >&2 || :' -o $S/new.csv $S/all.csv 2>said
			! grep $FF_PASSWORD said`, "")
	})
}

func TestRemoteListStaysOnItsServer(t *testing.T) {
	runOnServers(t, func(s *fixture) {
		s.writeOrders()
		s.assertOutput(`cp $D/all.csv local.csv`, "")
		for entry, message := range map[string]string{
			"local.csv":                       "/local.csv: ",
			"file://" + s.home + "/local.csv": "its own server",
			s.server.ProxyURL + "/all.csv":    "its own server",
		} {
			s.writeFile("a.lst", entry+"\n")
			s.assertFails(`ffsrc --indirect $S/a.lst`, message)
		}
		s.assertFails(`ffsrc $S/a.lst`, "--indirect")
		if n := s.server.Proxy.ForwardedBytes(); n != 0 {
			s.Errorf("%d bytes went to the other server", n)
		}
	})
}

func TestRemoteStreamsStayWithin32MiB(t *testing.T) {
	// Only SFTP buffers a window of requests in memory.
	kinds := slices.DeleteFunc(testserver.ListKinds(), func(k testserver.Kind) bool { return k.Scheme() != "sftp" })
	runOnKinds(t, kinds, testserver.Config{}, func(s *fixture) {
		s.writeTable("big.csv", 1500000)
		s.server.Proxy.SetRoundTrip(20 * time.Millisecond)
		for _, files := range []string{"$P/a.csv $P/big.csv", "$P/a.gz $P/a.csv", "$P/a.zst $P/a.gz", "$P/a.s2 $P/a.zst", "copy.gz $P/a.s2"} {
			_, stderr, err := s.runScript("GOMAXPROCS=8 ffdst --stats " + files)
			var stats struct {
				Peak int `json:"peak_memory_bytes"`
			}
			if err != nil || json.Unmarshal([]byte(stderr), &stats) != nil || stats.Peak > 32<<20 {
				s.Errorf("ffdst %s: %v: %s", files, err, stderr)
			}
			s.Log(files, stats.Peak>>20, "MiB")
		}
		s.assertOutput(`gzip -dc copy.gz | cmp - big.csv`, "")
	})
}

func TestRemoteManualExampleRuns(t *testing.T) {
	t.Parallel()
	s := newFixture(t, testserver.SFTP, testserver.Config{})
	s.writeOrders()
	page, err := os.ReadFile("docs/remote.md")
	s.requireNoError(err)
	_, example, _ := strings.Cut(string(page), "```sh\n")
	example, _, _ = strings.Cut(example, "```")
	login := strings.TrimSuffix(s.server.URL, s.dir)
	example = strings.NewReplacer("sftp://feed@bank.example", s.server.URL, "sftp://etl@dw.example", login).Replace(example)
	if strings.Contains(example, ".example") {
		t.Fatalf("the example names a server that the test does not replace: %s", example)
	}
	s.assertOutput(fmt.Sprintf("%s\ncat $D/in/orders.csv", example), fourOrders)
}

func TestCommandsWorkOnServersThatDenySize(t *testing.T) {
	ftpKinds := slices.DeleteFunc(testserver.ListKinds(), func(kind testserver.Kind) bool { return kind.Scheme() != "ftp" })
	runOnKinds(t, ftpKinds, testserver.Config{DeniedCommands: []string{"SIZE", "MDTM"}}, func(s *fixture) {
		s.writeFile("in/a.csv", "id,name\n1,x\n")
		s.assertOutput(`ffsrc "$U/in/*.csv" -o $U/out/a.csv; ffsrc $U/out/a.csv`, "id,name\n1,x\n")
		s.assertOutput(`ffdrop $U/in --settle 10ms --state state --archive $U/done --run 'cat >>loaded'; cat loaded; ls $D/done`, "id,name\n1,x\na.csv\n")
	})
}
