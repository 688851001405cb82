package flow

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	netmail "net/mail"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/wneessen/go-mail"
	"go.yaml.in/yaml/v3"
	"golang.org/x/sys/unix"

	"github.com/ffkit/ffkit/internal/job"
	"github.com/ffkit/ffkit/internal/storage"
	"github.com/ffkit/ffkit/internal/strictyaml"
)

// A mailServer holds the SMTP connection settings and the sender.
type mailServer struct {
	server, from, user *template
	tlsMode            string
}

type email struct {
	mailServer
	to, cc, attach []*template
	subject, body  *template
	delivered      recipientSet // filled by the failed attempts of this run, so that a retry sends no duplicate
}

func (m *mailServer) buildFields(p *parser) strictyaml.Fields {
	return strictyaml.Fields{
		"server": func(n *yaml.Node) { m.server = parseValidatedTemplate(p, n, parseEndpoint) },
		"from":   func(n *yaml.Node) { m.from = parseValidatedTemplate(p, n, parseAddresses) },
		"user":   func(n *yaml.Node) { m.user = p.parseTemplate(n) },
		"password": func(n *yaml.Node) {
			p.FailAt(n, "a workflow must not contain a password", "put it in the environment as "+passwordVariable)
		},
		"tls": func(n *yaml.Node) {
			m.tlsMode = strings.ToLower(p.DecodeString(n))
			if !slices.Contains([]string{"starttls", "implicit", "none"}, m.tlsMode) {
				p.FailAt(n, "expected starttls, implicit or none", "")
			}
		},
	}
}

// withDefaults returns m with each unset field copied from defaults.
func (m mailServer) withDefaults(defaults mailServer) mailServer {
	return mailServer{cmp.Or(m.server, defaults.server.clone()), cmp.Or(m.from, defaults.from.clone()), cmp.Or(m.user, defaults.user.clone()), cmp.Or(m.tlsMode, defaults.tlsMode)}
}

func (e *email) buildFields(p *parser) strictyaml.Fields {
	fields := e.mailServer.buildFields(p)
	for name, list := range map[string]*[]*template{"to": &e.to, "cc": &e.cc, "attach": &e.attach} {
		fields[name] = func(n *yaml.Node) {
			for _, item := range p.DecodeList(n) {
				if name == "attach" {
					*list = append(*list, p.parseTemplate(item))
				} else {
					*list = append(*list, parseValidatedTemplate(p, item, parseAddresses))
				}
			}
		}
	}
	fields["subject"] = func(n *yaml.Node) { e.subject = p.parseTemplate(n) }
	fields["body"] = func(n *yaml.Node) { e.body = p.parseTemplate(n) }
	return fields
}

func (e *email) listTemplates() []*template {
	return slices.Concat([]*template{e.server, e.from, e.user, e.subject, e.body}, e.to, e.cc, e.attach)
}

// parseValidatedTemplate parses a template. If it is constant, parse validates it now instead of during the run.
func parseValidatedTemplate[T endpoint | []*netmail.Address](p *parser, n *yaml.Node, parse func(string) (T, error)) *template {
	t := p.parseTemplate(n)
	if t.isConstant() {
		_, err := parse(n.Value)
		p.CheckError(n, err)
	}
	return t
}

// parseAddresses parses a comma-separated address list. Blank text is an empty list.
func parseAddresses(text string) ([]*netmail.Address, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	addresses, err := netmail.ParseAddressList(text)
	if err != nil {
		return nil, fmt.Errorf("%q is no address, or list of them: %w", text, err)
	}
	return addresses, nil
}

func (r *run) sendMail(ctx context.Context, t *task) (err error) {
	render := func(tmpl *template) string {
		text, renderErr := r.renderTemplate(t, tmpl)
		err = cmp.Or(err, renderErr)
		return text
	}
	e, m, secrets := &t.email, mail.NewMsg(mail.WithNoDefaultUserAgent()), r.listSecrets(t)
	addAddresses := func(addAddress func(string) error, templates ...*template) {
		for _, tmpl := range templates {
			addresses, parseErr := parseAddresses(render(tmpl))
			err = cmp.Or(err, parseErr)
			for _, address := range addresses {
				err = cmp.Or(err, addAddress(address.String()))
			}
		}
	}
	addAddresses(m.From, e.from)
	addAddresses(m.AddTo, e.to...)
	addAddresses(m.AddCc, e.cc...)
	m.Subject(encodeSubject(job.Redact(render(e.subject), secrets)))
	body := render(e.body)
	for _, tmpl := range e.attach {
		// A failure notification must be sent even if its attachment was never written.
		path := resolvePath(t.dir, render(tmpl))
		if reason := describeAttachmentError(path); reason != "" {
			body += fmt.Sprintf("\n\n%s could not be attached: %s.", path, reason)
		} else {
			m.AttachFile(path)
		}
	}
	m.SetBodyString(mail.TypeTextPlain, strings.ToValidUTF8(job.Redact(body, secrets), "?"))
	server, user := render(e.server), render(e.user)
	if err != nil {
		return err
	}
	if e.delivered == nil {
		e.delivered = recipientSet{}
	}
	err = r.deliverMessage(ctx, m, server, user, e.tlsMode, e.delivered)
	if err != nil {
		return cmp.Or(context.Cause(ctx), fmt.Errorf("cannot send mail through %s: %w", server, err))
	}
	e.delivered = nil
	return nil
}

// describeAttachmentError returns why path cannot be attached, or "" if it can.
func describeAttachmentError(path string) string {
	if storage.IsURL(path) {
		return "it is not a local file"
	} else if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "there is no such file"
	} else if unix.Access(path, unix.R_OK) != nil {
		return "it cannot be read"
	}
	return ""
}

// encodeSubject returns text as one header line. The mail package never encodes ASCII, so this encodes text
// that contains "=?", which a client would decode as RFC 2047, or a word too long for a header line.
func encodeSubject(text string) string {
	const maxWordBytes, bytesPerEncodedWord = 900, 42
	words := strings.Fields(strings.ToValidUTF8(text, "?"))
	text = strings.Join(words, " ")
	if !strings.Contains(text, "=?") && !slices.ContainsFunc(words, func(word string) bool { return len(word) > maxWordBytes }) {
		return text
	}
	for words = nil; text != ""; {
		end := min(bytesPerEncodedWord, len(text))
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end--
		}
		words, text = append(words, "=?UTF-8?b?"+base64.StdEncoding.EncodeToString([]byte(text[:end]))+"?="), text[end:]
	}
	return strings.Join(words, " ")
}
