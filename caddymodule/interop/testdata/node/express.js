const express = require("express");

const route = (name) => (req, res) => res.set("X-Target", req.originalUrl).send(name);
express()
  .use("/admin", route("admin"))
  .use("/public", route("public"))
  .get("/metrics", route("metrics"))
  .get("/report.csv", route("report"))
  .get("/users/:id/secrets", route("secrets"))
  .use(route("other"))
  .listen(Number(process.argv[2]), "127.0.0.1");
