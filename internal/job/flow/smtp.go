package flow

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/textproto"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/ffkit/ffkit/internal/tlstrust"
)

// passwordVariable is the environment variable that holds the SMTP password.
const passwordVariable = "FF_SMTP_PASSWORD"

type endpoint struct {
	host string
	port int
}

func parseEndpoint(server string) (endpoint, error) {
	host, portText, err := net.SplitHostPort(server)
	if err != nil {
		host, portText = server, "25"
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || port == 0 || host == "" || strings.ContainsAny(host, "/@ ") {
		return endpoint{}, errors.New("expected a mail server as HOST or HOST:PORT")
	}
	return endpoint{host, int(port)}, nil
}

func (e endpoint) isLoopback() bool { return e.host == "localhost" || net.ParseIP(e.host).IsLoopback() }

// getDefaultTLSMode requires TLS unless the server is on a loopback address.
func (e endpoint) getDefaultTLSMode() string {
	switch {
	case e.port == 465:
		return "implicit"
	case e.isLoopback():
		return "none"
	}
	return "starttls"
}

func (r *run) deliverMessage(ctx context.Context, m *mail.Msg, server, user, tlsMode string, delivered recipientSet) error {
	target, err := parseEndpoint(server)
	if err != nil {
		return err
	}
	tlsMode = cmp.Or(tlsMode, target.getDefaultTLSMode())
	if user != "" && tlsMode == "none" && !target.isLoopback() {
		return fmt.Errorf("the login of %s requires TLS\nhint: set tls to starttls or implicit", user)
	}
	config, err := tlstrust.NewConfig(target.host, r.options.CAFile)
	if err != nil {
		return err
	}
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	idleTimeout := cmp.Or(r.options.IdleTimeout, time.Minute)
	dial := func(dialCtx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(dialCtx, network, address)
		if err != nil {
			return nil, err
		}
		// The mail package observes its context only while it dials.
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		if tlsMode == "implicit" {
			return tls.Client(idleTimeoutConn{conn, idleTimeout}, config), nil
		}
		return idleTimeoutConn{conn, idleTimeout}, nil
	}
	policy := mail.TLSMandatory
	if tlsMode != "starttls" {
		policy = mail.NoTLS
	}
	options := []mail.Option{
		mail.WithPort(target.port), mail.WithTLSPolicy(policy), mail.WithTLSConfig(config), mail.WithTimeout(idleTimeout), mail.WithDialContextFunc(dial),
	}
	if password := os.Getenv(passwordVariable); user != "" && password == "" {
		return fmt.Errorf("there is no password for %s\nhint: put it in the environment as %s", user, passwordVariable)
	} else if user != "" {
		// The mail package tries other mechanisms only if the server offers neither of these.
		options = append(options, mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin),
			mail.WithUsername(user), mail.WithPassword(password))
	}
	client, err := mail.NewClient(target.host, options...)
	if err != nil {
		return err
	}
	session, err := client.DialToSMTPClientWithContext(ctx)
	if err != nil {
		return err
	}
	// Ignore an error from QUIT: a server may disconnect after it accepts the message, and a retry would send a duplicate.
	defer func() { _ = session.Quit() }()
	err = sendMessage(session, m, delivered)
	if os.IsTimeout(err) {
		disconnect() // QUIT would wait for the timeout again
	}
	return err
}

// A recipientSet holds the addresses that received a task's message in an earlier attempt.
type recipientSet map[string]bool

// sendMessage sends m to each recipient that is not in delivered and that the server accepts, and adds
// those to delivered. It then reports the rejected ones. The mail package would instead send to no recipient.
func sendMessage(session *smtp.Client, m *mail.Msg, delivered recipientSet) error {
	sender, senderErr := m.GetSender(false)
	recipients, recipientsErr := m.GetRecipients()
	if err := cmp.Or(senderErr, recipientsErr); err != nil {
		return err
	}
	if err := session.Mail(sender); err != nil {
		return fmt.Errorf("sender %s: %w", sender, err)
	}
	var accepted, rejections []string
	for _, recipient := range recipients {
		if delivered[recipient] {
			continue
		}
		err := session.Rcpt(recipient)
		_, isRejected := errors.AsType[*textproto.Error](err)
		switch {
		case isRejected:
			rejections = append(rejections, fmt.Sprintf("%s (%v)", recipient, err))
		case err != nil:
			return err
		default:
			accepted = append(accepted, recipient)
		}
	}
	if len(accepted) > 0 {
		if err := writeMessage(session, m); err != nil {
			return err
		}
	}
	for _, recipient := range accepted {
		delivered[recipient] = true
	}
	switch {
	case len(rejections) == 0:
		return nil
	case len(delivered) == 0:
		return fmt.Errorf("the server refused every recipient: %s", strings.Join(rejections, ", "))
	}
	return fmt.Errorf("the server refused %s; the message was sent to the other recipients", strings.Join(rejections, ", "))
}

func writeMessage(session *smtp.Client, m *mail.Msg) error {
	data, err := session.Data()
	if err != nil {
		return err
	}
	if _, err := m.WriteTo(data); err != nil {
		_ = session.Close() // any further command would terminate the partial message, and so send it
		return err
	}
	return data.Close()
}

// An idleTimeoutConn applies a timeout to each read and write, and not to the whole message.
type idleTimeoutConn struct {
	net.Conn
	timeout time.Duration
}

func (c idleTimeoutConn) Read(data []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout)) // if this fails, so does the read
	return c.Conn.Read(data)
}

func (c idleTimeoutConn) Write(data []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout))
	return c.Conn.Write(data)
}
