package testserver

import (
	"net/smtp"
	"slices"
	"testing"
)

func TestSMTPServerStoresAcceptedMessages(t *testing.T) {
	for _, isExternal := range slices.Compact([]bool{false, UsesExternalServers()}) {
		server, err := StartSMTP(isExternal)
		if err != nil {
			t.Fatal(err)
		}
		send := func(to string) error {
			return smtp.SendMail(server.Addr, nil, "a@example.org", []string{to}, []byte("Subject: s\r\n\r\n.text\r\n"))
		}
		if send("b@example.org") != nil || send(UnknownRecipient) == nil {
			t.Errorf("external %v: expected one message to be accepted and one rejected", isExternal)
		}
		if actual, expected := server.ReadMessages(), "Envelope-To: b@example.org\nSubject: s\n\n.text\n"; !slices.Equal(actual, []string{expected}) {
			t.Errorf("external %v: got %q, expected %q", isExternal, actual, expected)
		}
		if err := server.Close(); err != nil {
			t.Error(err)
		}
	}
}
