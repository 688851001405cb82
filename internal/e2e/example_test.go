package e2e

import (
	"io"
	"maps"
	"mime/multipart"
	"net/mail"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ffkit/ffkit/internal/testserver"
)

const nightlyExample = "examples/nightly"

const (
	firstNightOrders = `id,customer,amount,name,country,tax
1001,C01,42.50,Fjord Hardware,NO,10.63
1002,C04,75.25,Atelier du Bois,FR,0.00
1003,C03,8.99,Harbour Supplies,NO,2.25
1004,C02,310.00,"Bolts, Nuts & Co",GB,0.00
1005,C01,120.00,Fjord Hardware,NO,30.00
`
	firstNightTarget  = firstNightOrders + "TRL,5,556.74\n"
	secondNightTarget = firstNightOrders + `1006,C03,19.90,Harbour Supplies,NO,4.98
1007,C02,5.10,"Bolts, Nuts & Co",GB,0.00
1008,C04,64.00,Atelier du Bois,FR,0.00
TRL,8,645.74
`
)

// A nightlyFeed is a copy of the example with its own test servers.
type nightlyFeed struct {
	*fixture
	smtp *testserver.SMTP
	// commandLine is the crontab's command, with a --param for each host and address.
	commandLine string
}

func runNightlyTest(t *testing.T, test func(*nightlyFeed)) {
	kinds := slices.DeleteFunc(testserver.ListKinds(), func(k testserver.Kind) bool { return k.Scheme() != "sftp" })
	runOnKinds(t, kinds, testserver.Config{}, func(s *fixture) {
		smtp, err := testserver.StartSMTP(s.server.Kind == testserver.OpenSSH)
		s.requireNoError(err)
		s.Cleanup(func() { s.requireNoError(smtp.Close()) })
		s.requireNoError(os.CopyFS(s.home, os.DirFS(nightlyExample)))
		f := &nightlyFeed{fixture: s, smtp: smtp, commandLine: readNightlyCommand(s.T)}
		f.overrideParams(map[string]string{
			"DROP": "$U/outbox", "TARGET": "$U/inbox", "SMTP": smtp.Addr, "MAIL_FROM": "feed@localhost", "MAIL_TO": "desk@localhost",
		})
		test(f)
	})
}

func readNightlyCommand(t *testing.T) string {
	t.Helper()
	_, command, found := strings.Cut(readTextFile(t, nightlyExample+"/crontab"), " * * * cd /srv/nightly && ")
	if !found {
		t.Fatal("the crontab has no nightly line")
	}
	return strings.TrimSpace(command)
}

var exampleHostPattern = regexp.MustCompile(`(?m)^(?:\$\$(\w+)=)?.*(?:example\.org|://).*$`)

// overrideParams adds params to the command line. It fails the test if any host of the example is not overridden.
func (f *nightlyFeed) overrideParams(params map[string]string) {
	text := readTextFile(f.T, nightlyExample+"/nightly.prm") + readTextFile(f.T, nightlyExample+"/nightly.yaml")
	for _, host := range exampleHostPattern.FindAllStringSubmatch(text, -1) {
		if params[host[1]] == "" {
			f.Fatalf("no parameter overrides %s", host[0])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		f.commandLine += ` --param "` + name + "=" + params[name] + `"`
	}
}

func (f *nightlyFeed) sendFile(name, data string) {
	f.writeFile("outbox/"+name, data)
	f.writeFile("outbox/"+name+".done", "")
}

func (f *nightlyFeed) sendSample(sample string) {
	paths, _ := filepath.Glob(nightlyExample + "/sample/" + sample + "/*")
	for _, path := range paths {
		f.sendFile(filepath.Base(path), readTextFile(f.T, path))
	}
}

// assertResult asserts that the server holds only the target file with that content, and that mailCount messages were sent.
func (f *nightlyFeed) assertResult(target string, mailCount int) {
	f.Helper()
	if files := f.readAllFiles(); !maps.Equal(files, map[string]string{"inbox/orders.csv": target}) {
		f.Errorf("the server has %q, expected only the target\n%s", files, target)
	}
	if messages := f.smtp.ReadMessages(); len(messages) != mailCount {
		f.Fatalf("the mails are %q, expected %d", messages, mailCount)
	}
}

// assertFirstMail checks the recipient, subject, body and attachment name of the first message.
func (f *nightlyFeed) assertFirstMail(subject, bodyFragment, attachmentSuffix string) {
	f.Helper()
	message, err := mail.ReadMessage(strings.NewReader(f.smtp.ReadMessages()[0]))
	f.requireNoError(err)
	if header := message.Header; header.Get("Envelope-To") != "desk@localhost" || header.Get("Subject") != subject {
		f.Errorf("the mail has the header %q, expected the subject %q", header, subject)
	}
	_, boundary, _ := strings.Cut(message.Header.Get("Content-Type"), "boundary=")
	parts := multipart.NewReader(message.Body, boundary)
	first, err := parts.NextPart()
	f.requireNoError(err)
	body, err := io.ReadAll(first)
	f.requireNoError(err)
	attachment, err := parts.NextPart()
	f.requireNoError(err)
	if !strings.Contains(string(body), bodyFragment) || !strings.HasSuffix(attachment.FileName(), attachmentSuffix) {
		f.Errorf("the mail says %q and has %q, expected %q and *%s", body, attachment.FileName(), bodyFragment, attachmentSuffix)
	}
}

func TestNightlyExampleLoadsEachFileOnce(t *testing.T) {
	runNightlyTest(t, func(f *nightlyFeed) {
		f.sendSample("good")
		f.assertOutput(f.commandLine+"; ls archive; test -s report.html", "orders-0302-north.csv\norders-0302-south.csv\n")
		f.assertResult(firstNightTarget, 0)

		f.assertOutput("rm $D/inbox/orders.csv; "+f.commandLine, "")
		f.assertResult(firstNightTarget, 0)

		f.sendSample("good")
		f.assertOutput(f.commandLine, "")
		f.assertResult(firstNightTarget, 0)
	})
}

func TestNightlyExampleMailsAWrongTrailerAndRecovers(t *testing.T) {
	const reason = `the sum of column "amount" is 65.90, but field 3 of the trailer says 83.90`
	runNightlyTest(t, func(f *nightlyFeed) {
		f.sendSample("good")
		f.assertOutput(f.commandLine, "")

		f.sendSample("bad")
		if _, stderr, err := f.runScript(f.commandLine); err == nil || !strings.Contains(stderr, reason) {
			f.Errorf("the run ends with %v and prints %q, expected a failure with %q", err, stderr, reason)
		}
		f.assertResult(firstNightTarget, 1)
		f.assertFirstMail("nightly failed", reason, ".jsonl")
		f.assertOutput("ls failed; ffmap --keep id data/orders.csv | xargs",
			"orders-0303-north.csv\norders-0303-north.csv.reason.txt\nid 1004 1001 1003 1005 1002 1007\n")

		f.sendSample("resent")
		f.assertOutput(f.commandLine+" --recover", "")
		f.assertResult(secondNightTarget, 1)
	})
}

func TestNightlyExampleDefersUnknownCustomers(t *testing.T) {
	runNightlyTest(t, func(f *nightlyFeed) {
		f.sendSample("good")
		f.sendFile("orders-0302-west.csv", "id,customer,amount\n1009,C05,2.00\nTRL,1,2.00\n")
		f.assertOutput(f.commandLine, "")
		f.assertResult(firstNightTarget, 1)
		f.assertFirstMail("nightly: orders with no known customer: 1", "left out", "unknown.csv")

		f.assertOutput("echo C05,Nordvik,NO >>customers.csv; "+f.commandLine, "")
		f.assertResult(firstNightOrders+"1009,C05,2.00,Nordvik,NO,0.50\nTRL,6,558.74\n", 1)
	})
}

func TestNightlyExampleUsesSameCommandInCronAndSystemd(t *testing.T) {
	unit := readTextFile(t, nightlyExample+"/nightly.service")
	for _, line := range []string{"WorkingDirectory=/srv/nightly", "ExecStart=" + readNightlyCommand(t)} {
		if !strings.Contains(unit, "\n"+line+"\n") {
			t.Errorf("nightly.service lacks the line %s", line)
		}
	}
}
