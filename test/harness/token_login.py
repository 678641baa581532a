"""Stands for a MySQL server whose accounts log in by mysql_clear_password, as those for RDS's IAM tokens do.

usage: token_login.py CERTIFICATE KEY

It prints its port and each password that it is sent on standard error, and then refuses the login.
"""
import contextlib
import socket
import ssl
import sys

GREETING = (b"\x0a8.4.0\0" + bytes(4) + b"12345678\0" + b"\x00\x8a\x2d\x02\x00\x08\x00\x15" + bytes(10)
            + b"123456789012\0mysql_native_password\0")


def send(client, number, payload):
    client.sendall(len(payload).to_bytes(3, "little") + bytes([number]) + payload)


def read(client, size):
    data = b""
    while len(data) < size:
        if not (part := client.recv(size - len(data))):
            raise ConnectionError
        data += part
    return data


def receive(client):
    return read(client, int.from_bytes(read(client, 4)[:3], "little"))


tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(*sys.argv[1:])
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], "is the port", file=sys.stderr)
while True:
    with contextlib.suppress(OSError), listener.accept()[0] as plain:
        send(plain, 0, GREETING)
        receive(plain)
        with tls.wrap_socket(plain, server_side=True) as secure:
            receive(secure)
            send(secure, 3, b"\xfemysql_clear_password\0")
            print("password", receive(secure), file=sys.stderr)
            send(secure, 5, b"\xff\x15\x04#28000the token was received")
