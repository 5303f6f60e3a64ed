"""What the start_* modules share. Each creates its service's schema, then becomes the service."""
import os
import socketserver
import sys
from wsgiref import simple_server

ETC = os.path.expanduser("~/etc")


def run(main, service, *args):
    """Calls a command's entry point as its console script would."""
    sys.argv = [service, "--config-file", f"{ETC}/{service}.conf", *args]
    if main():
        sys.exit(f"{sys.argv} failed")


def run_forked(main, service, *args):
    """The same in a child, since a command parses its global options only once."""
    if os.fork() == 0:
        run(main, service, *args)
        sys.exit()
    if os.wait()[1]:
        sys.exit(1)


def serve(app, port):
    class Server(socketserver.ThreadingMixIn, simple_server.WSGIServer):
        daemon_threads = True
        request_queue_size = 128

    simple_server.make_server("127.0.0.1", int(port), app, Server).serve_forever()
