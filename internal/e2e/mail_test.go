package e2e

import (
	"encoding/base64"
	"fmt"
	"io"
	"mime"
	"mime/quotedprintable"
	"net/mail"
	"strings"
	"testing"

	"github.com/ffkit/ffkit/internal/testserver"
)

// newMailFixture starts a mail server and writes a job.yaml from tasks, whose last task gets the keys in email.
// Scripts have the path of the server's certificate in $CA.
func newMailFixture(t *testing.T, config testserver.SMTPConfig, tasks, email string) (*fixture, *testserver.SMTP) {
	s := newFixture(t, "local", testserver.Config{})
	server, err := config.Start(testserver.UsesExternalServers())
	s.requireNoError(err)
	t.Cleanup(func() { s.requireNoError(server.Close()) })
	s.env = append(s.env, "FF_SMTP_PASSWORD="+server.Password, "CA="+server.CAFile)
	login := ""
	if config.TLS != "" {
		login = fmt.Sprintf(", tls: %s, user: %s", config.TLS, server.User)
	}
	s.writeWorkflow(fmt.Sprintf("mail: {server: '%s', from: etl@example.org%s}\ntasks:\n%s\n    email: {%s}\n", server.Addr, login, tasks, email))
	return s, server
}

// requireLastMail asserts that server has count messages, and returns the last one and its decoded subject.
func (s *fixture) requireLastMail(server *testserver.SMTP, count int) (m *mail.Message, subject string) {
	s.Helper()
	messages := server.ReadMessages()
	if len(messages) != count {
		s.Fatalf("the server has %d messages, expected %d", len(messages), count)
	}
	m, err := mail.ReadMessage(strings.NewReader(messages[count-1]))
	s.requireNoError(err)
	subject, err = new(mime.WordDecoder).DecodeHeader(m.Header.Get("Subject"))
	s.requireNoError(err)
	return m, subject
}

func TestMailReportsFailureAndRedactsPasswords(t *testing.T) {
	t.Parallel()
	s, server := newMailFixture(t, testserver.SMTPConfig{},
		"  load: {run: 'echo é $FF_SMTP_PASSWORD >&2; echo . >&2; exit 3'}\n  tell:\n    after: load\n    when: load.status = failed",
		`to: 'Zoë <a@example.org>, b@example.org', cc: [c@example.org, $$CC], subject: '${workflow.name} $$DB_PASS', body: '${workflow.errors}',
      attach: [missing.csv, 'ftp://me:hunter2@example.org/a']`)
	s.assertFails("ffrun job.yaml --param CC= --param DB_PASS=hunter3", `task "load" failed`)
	m, subject := s.requireLastMail(server, 1)
	body, err := io.ReadAll(quotedprintable.NewReader(m.Body))
	s.requireNoError(err)
	expected := "load: the script failed (exit status 3)\né ***\n.\n\nmissing.csv could not be attached: there is no such file.\n\n" +
		"ftp://me:***@example.org/a could not be attached: it is not a local file."
	if to := m.Header.Get("Envelope-To"); subject != "job ***" || strings.TrimSpace(string(body)) != expected || to != "a@example.org, b@example.org, c@example.org" {
		t.Errorf("%q went to %s with\n%s", subject, to, body)
	}
}

func TestMailEscapesHeaderValues(t *testing.T) {
	t.Parallel()
	s, server := newMailFixture(t, testserver.SMTPConfig{}, "  tell:", "to: $$TO, subject: $$TEXT, attach: $$FILE")
	file := "é\"\r\nBcc: b@example.org"
	s.env = append(s.env, "FILE="+file)
	for i, c := range [][2]string{
		{"a\r\nBcc: b@example.org\r\n\r\nb", "a Bcc: b@example.org b"},
		{"Größe 日本 caf\xe9", "Größe 日本 caf?"},
		{"=?utf-8?q?a=0D=0Ab?= é"},
		{"$$TO ${1 + 1}"},
		{strings.Repeat("x", 2000)},
		{strings.Repeat("é ", 1000) + "é"},
	} {
		s.env = append(s.env, "TEXT="+c[0])
		s.assertOutput(`echo rows >"$FILE"; ffrun job.yaml --param TO=a@example.org --param "TEXT=$TEXT" --param "FILE=$FILE"`, "")
		m, subject := s.requireLastMail(server, i+1)
		if c[1] == "" {
			c[1] = c[0]
		}
		raw := server.ReadMessages()[i]
		if subject != c[1] || m.Header.Get("Envelope-To") != "a@example.org" || strings.Contains(raw, "\nBcc") ||
			!strings.Contains(raw, base64.StdEncoding.EncodeToString([]byte("rows\n"))) {
			t.Errorf("%q arrives as %q in\n%s", c[0], subject, raw)
		}
	}
	s.assertFails(`ffrun job.yaml --param "TO=$(printf 'a@example.org\r\nBcc: b@example.org')" --param TEXT= --param FILE=`, "is no address")
}

func TestMailUsesTLSAndAuthentication(t *testing.T) {
	t.Parallel()
	for _, tlsMode := range []string{"starttls", "implicit"} {
		s, server := newMailFixture(t, testserver.SMTPConfig{TLS: tlsMode}, "  tell:", "to: a@example.org, subject: s")
		s.assertFails("ffrun job.yaml", "certificate")
		s.assertFails("FF_SMTP_PASSWORD=wrong ffrun job.yaml --ca-file $CA", "535")
		s.assertFails("FF_SMTP_PASSWORD= ffrun job.yaml --ca-file $CA", "put it in the environment")
		s.assertOutput(`ffrun job.yaml --ca-file $CA --report r.html; ! grep -r "$FF_SMTP_PASSWORD" .`, "")
		s.requireLastMail(server, 1)
	}
}

func TestUndeliveredMailFailsItsTask(t *testing.T) {
	t.Parallel()
	s, server := newMailFixture(t, testserver.SMTPConfig{}, "  tell:", "to: "+testserver.UnknownRecipient+", subject: s")
	s.assertFails("ffrun job.yaml", "550")
	s.assertFails("sed -i 's/subject: s/&, tls: starttls/' job.yaml; ffrun job.yaml", "does not support STARTTLS")
	if actual := server.ReadMessages(); len(actual) > 0 {
		t.Errorf("the server took %q", actual)
	}

	s, _ = newMailFixture(t, testserver.SMTPConfig{Silent: true}, "  tell:", "to: a@example.org, subject: s")
	s.assertFails("ffrun job.yaml --timeout 200ms", "timeout")
	s.assertFails("ffrun job.yaml --timeout 1h --time-limit 200ms", "time-out of 200ms")

	// This server waits for a TLS handshake, so it never sends a greeting.
	s, _ = newMailFixture(t, testserver.SMTPConfig{TLS: "implicit"}, "  tell:", "to: a@example.org, subject: s, tls: none")
	s.assertFails("ffrun job.yaml --timeout 200ms", "timeout")
}

func TestManyMailsNeedFewDescriptors(t *testing.T) {
	t.Parallel()
	s, server := newMailFixture(t, testserver.SMTPConfig{}, "  tell: &tell", "to: a@example.org, subject: s")
	s.assertOutput(`seq 99 | sed 's/.*/  t&: *tell/' >>job.yaml; ulimit -n 32; ffrun job.yaml`, "")
	s.requireLastMail(server, 100)
}

func TestMailReachesTheOtherRecipientsOnceWhenOneIsRefused(t *testing.T) {
	t.Parallel()
	s, server := newMailFixture(t, testserver.SMTPConfig{}, "  tell:\n    retries: 1\n    retry-wait: 1ms",
		"to: [a@example.org, "+testserver.UnknownRecipient+"], cc: b@example.org, subject: s")
	s.assertFails("ffrun job.yaml", "refused <"+testserver.UnknownRecipient+"> (550")
	message, _ := s.requireLastMail(server, 1)
	if recipients := message.Header.Get("Envelope-To"); recipients != "a@example.org, b@example.org" {
		t.Errorf("the message went to %s", recipients)
	}
}

func TestMailAuthenticatesWithPlainOrLogin(t *testing.T) {
	t.Parallel()
	for _, config := range []testserver.SMTPConfig{
		{TLS: "starttls", Mechanisms: "NTLM LOGIN"},
		{TLS: "starttls", Mechanisms: "NTLM PLAIN"},
		{TLS: "implicit", Mechanisms: "LOGIN"},
	} {
		s, server := newMailFixture(t, config, "  tell:", "to: a@example.org, subject: s")
		s.assertOutput("ffrun job.yaml --ca-file $CA", "")
		s.requireLastMail(server, 1)
	}
}
