import sys

from flask import Flask, request

app = Flask(__name__)


def zone(name):
    return lambda *_, **__: (name, 200, {"X-Target": request.environ["RAW_URI"]})


app.add_url_rule("/admin/<path:rest>", "admin", zone("admin"))
app.add_url_rule("/public/<path:rest>", "public", zone("public"))
app.register_error_handler(404, zone("other"))
app.run("127.0.0.1", int(sys.argv[1]))
