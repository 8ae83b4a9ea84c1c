const http = require("http");
const next = require("next");

const [hostname, port] = ["127.0.0.1", Number(process.argv[2])];
const app = next({ dir: __dirname, hostname, port });
app.prepare().then(() => {
  const handle = app.getRequestHandler();
  http
    .createServer((req, res) => {
      res.setHeader("X-Target", req.url);
      handle(req, res);
    })
    .listen(port, hostname);
});
