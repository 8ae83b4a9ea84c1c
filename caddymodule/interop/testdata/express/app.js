const app = require("express")();

const zone = (name) => (req, res) => res.set("X-Target", req.originalUrl).send(name);
app.get("/admin/*rest", zone("admin"));
app.get("/public/*rest", zone("public"));
app.use(zone("other"));
app.listen(Number(process.argv[2]), "127.0.0.1");
