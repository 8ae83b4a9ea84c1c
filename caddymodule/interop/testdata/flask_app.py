import logging
import sys

from flask import Flask, request
from werkzeug.routing import BaseConverter


class Rest(BaseConverter):
    """Any rest of a path. Flask's own converter can't be empty or start with a slash."""

    regex = ".*"
    part_isolating = False


app = Flask(__name__)
app.url_map.converters["rest"] = Rest
logging.getLogger("werkzeug").setLevel(logging.ERROR)


@app.after_request
def report_target(response):
    response.headers["X-Target"] = request.environ["RAW_URI"]
    return response


def route(name):
    return lambda **_: name


for pattern, name in {
    "/admin/<rest:rest>": "admin",
    "/public/<rest:rest>": "public",
    "/metrics": "metrics",
    "/report.csv": "report",
    "/users/<id>/secrets": "secrets",
    "/<rest:rest>": "other",
}.items():
    app.add_url_rule(pattern, pattern, route(name))
app.run("127.0.0.1", int(sys.argv[1]), threaded=False)
