"""ClickHouse's HTTP interface, as far as its Python driver uses it, on chdb: the real engine without a server.

Run as `python clickhouse_front.py FOLDER PORT PASSWORD [CERTIFICATE KEY]`. The engine runs every statement and
enforces every setting. chdb has no users or query ids, so this file stands in for those two.
"""

import base64
import json
import re
import ssl
import sys
from contextlib import closing
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain
from urllib.parse import parse_qsl, urlsplit

import chdb

PROFILES = {
    "default": {},
    "readonly": {"readonly": "1"},
    "reader": {"readonly": "2"},
    "unscoped": {"enable_scopes_for_with_statement": "0"},
    "unscoped_readonly": {"enable_scopes_for_with_statement": "0", "readonly": "1"},
    "partial": {"max_rows_to_read": "100000", "read_overflow_mode": "break"},
    "partial_readonly": {"max_rows_to_read": "100000", "read_overflow_mode": "break", "readonly": "1"},
}
NOT_SETTINGS = {"query", "query_id", "database", "wait_end_of_query", "client_protocol_version"}
MAX_FIELD_BYTES = 128 * 1024


class Front(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        fields = self.read_fields()
        user, _, password = base64.b64decode(self.headers.get("Authorization", "Basic ")[6:]).decode().partition(":")
        if user not in PROFILES or password != self.server.password:
            return self.fail(f"Code: 516. DB::Exception: {user}: Authentication failed. (AUTHENTICATION_FAILED)")
        if any(len(value.encode()) > MAX_FIELD_BYTES for name, value in fields.items() if name != "query"):
            return self.fail("Code: 1000. Poco::Exception: HTML Form Exception: Field value too long")
        if kill := re.fullmatch(r"KILL QUERY WHERE query_id = '([\w-]+)' ASYNC", fields["query"]):
            if victim := self.server.running.get(kill[1]):
                victim.interrupt()
            return self.send([], {})
        with closing(chdb.connect(self.server.folder)) as connection:
            self.server.running[fields.get("query_id")] = connection
            summary = {}
            try:
                chunks = results(connection, PROFILES[user], fields, summary)
                first = next(chunks, b"")
            except RuntimeError as error:
                return self.fail(str(error))
            else:
                return self.send(chain([first], chunks), summary)
            finally:
                self.server.running.pop(fields.get("query_id"), None)

    def read_fields(self):
        fields = dict(parse_qsl(urlsplit(self.path).query, keep_blank_values=True))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        content_type = self.headers.get("Content-Type", "")
        if not content_type.startswith("multipart/"):
            return fields | {"query": fields.get("query", "") + body.decode()}
        form = message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body, policy=policy.HTTP)
        for part in form.iter_parts():
            fields[part.get_param("name", header="content-disposition")] = part.get_payload(decode=True).decode()
        return fields

    def send(self, chunks, summary):
        self.send_response(200)
        self.send_header("X-ClickHouse-Summary", json.dumps(summary))
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        try:
            for chunk in filter(None, chunks):
                self.send_chunk(chunk)
        except RuntimeError as error:
            # Like the server: once the headers are out, the error ends the body and the connection breaks.
            self.send_chunk(f"__exception__\r\n{error}".encode())
            self.close_connection = True
        else:
            self.send_chunk(b"")

    def send_chunk(self, chunk):
        self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))

    def fail(self, message):
        code = re.search(r"Code: (\d+)", message)
        self.send_response(500)
        self.send_header("X-ClickHouse-Exception-Code", code[1] if code else "1002")
        self.send_header("Content-Length", str(len(message.encode())))
        self.end_headers()
        self.wfile.write(message.encode())

    def log_message(self, *_):
        pass


def results(connection, profile, fields, summary):
    parameters = {name[6:]: value for name, value in fields.items() if name.startswith("param_")}
    requested = {name: value for name, value in fields.items() if name not in NOT_SETTINGS and name[:6] != "param_"}
    if "database" in fields:
        connection.query(f"USE `{fields['database']}`")
    for settings in filter(None, (profile, requested)):
        connection.query("SET " + ", ".join(f"{name} = {value!r}" for name, value in settings.items()))
    sql = fields["query"]
    named_format = re.search(r"\sFORMAT (\w+)$", sql)
    output = named_format[1] if named_format else "TabSeparated"
    if output == "Native" and re.match(r"[\s(]*(select|with)\b", sql, re.IGNORECASE):
        with connection.send_query(sql, output, params=parameters) as stream:
            yield from (block.bytes() for block in stream)
    else:
        result = connection.query(sql, output, params=parameters)
        summary["written_rows"] = str(result.rows_written())
        yield result.bytes()


def serve(folder, port, password, *certificate):
    server = ThreadingHTTPServer(("127.0.0.1", int(port)), Front)
    server.folder, server.password, server.running = folder, password, {}
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*certificate)
        server.socket = context.wrap_socket(server.socket, server_side=True)
    # The engine lives as long as one connection does.
    with closing(chdb.connect(folder)):
        server.serve_forever()


if __name__ == "__main__":
    serve(*sys.argv[1:])
