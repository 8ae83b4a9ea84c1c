import sys

import uvicorn
from fastapi import FastAPI, Request, Response

app = FastAPI()


def answer(request, name, status):
    path, query = request.scope["raw_path"], request.scope["query_string"]
    target = path + b"?" + query if query else path
    return Response(name, status, {"X-Target": target.decode("latin-1")})


def route(name):
    async def endpoint(request: Request):
        return answer(request, name, 200)

    return endpoint


async def not_found(request, _):
    return answer(request, "", 404)


for pattern, name in {
    "/admin/{rest:path}": "admin",
    "/public/{rest:path}": "public",
    "/metrics": "metrics",
    "/report.csv": "report",
    "/users/{id}/secrets": "secrets",
    "/{rest:path}": "other",
}.items():
    app.add_api_route(pattern, route(name))
app.add_exception_handler(404, not_found)
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=False)
