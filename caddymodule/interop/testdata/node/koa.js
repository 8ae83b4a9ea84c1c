const Koa = require("koa");
const { Router } = require("@koa/router");

const route = (name) => (ctx) => {
  ctx.set("X-Target", ctx.originalUrl);
  ctx.body = name;
};
const router = new Router()
  .get("/admin/{*rest}", route("admin"))
  .get("/public/{*rest}", route("public"))
  .get("/metrics", route("metrics"))
  .get("/report.csv", route("report"))
  .get("/users/:id/secrets", route("secrets"));
new Koa().use(router.routes()).use(route("other")).listen(Number(process.argv[2]), "127.0.0.1");
