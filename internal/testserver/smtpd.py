"""Runs aiosmtpd on loopback as smtp.go asks, and keeps each message in a file."""

import asyncio
import os
import ssl
import sys

from aiosmtpd.smtp import SMTP, AuthResult

port, directory, tls, pair, user, password, unknown, silent, mechanisms = sys.argv[1:]


class Handler:
    async def auth_NTLM(self, server, arguments):
        return AuthResult(success=False, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address == unknown:
            return "550 no such user"
        envelope.rcpt_tos.append(address)
        return "250 done"

    async def handle_DATA(self, server, session, envelope):
        if silent == "true":
            await asyncio.Event().wait()
        with open(directory + ".part", "wb") as part:
            part.write(f"Envelope-To: {', '.join(envelope.rcpt_tos)}\n".encode())
            part.write(envelope.content.replace(b"\r\n", b"\n"))
        os.rename(part.name, f"{directory}/{len(os.listdir(directory)):06}")
        return "250 done"


def authenticate(server, session, envelope, mechanism, given):
    return AuthResult(success=(given.login, given.password) == (user.encode(), password.encode()), handled=False)


async def main():
    context, options = None, {}
    if tls:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(pair)
        # aiosmtpd does not notice TLS that it did not start itself.
        options = dict(authenticator=authenticate, auth_required=True, auth_require_tls=tls == "starttls")
        options.update(auth_exclude_mechanism={"PLAIN", "LOGIN", "NTLM"} - set(mechanisms.split()))
    if tls == "starttls":
        options.update(tls_context=context, require_starttls=True)
    server = await asyncio.get_running_loop().create_server(
        lambda: SMTP(Handler(), hostname="example.org", **options),
        "127.0.0.1", int(port), ssl=context if tls == "implicit" else None)
    await server.serve_forever()


asyncio.run(main())
