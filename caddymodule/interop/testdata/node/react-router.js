const express = require("express");
const { createRequestHandler } = require("@react-router/express");

// What `react-router build` would make of an app with these pages, less the HTML and the client's code.
const paths = { admin: "admin/*", public: "public/*", metrics: "metrics", report: "report.csv", secrets: "users/:id/secrets", other: "*" };
const actionsRun = [];

const page = (name) => ({
  default: () => null,
  loader: () => `route=${name}`,
  action: () => actionsRun.push(name),
});
const routes = { root: { id: "root", path: "", module: { default: () => null } } };
for (const [id, path] of Object.entries(paths)) {
  routes[id] = { id, path, parentId: "root", module: page(id) };
}
routes.home = { id: "home", index: true, parentId: "root", module: page("other") };

const render = (request, status, headers, context) =>
  new Response(JSON.stringify(context.staticHandlerContext.loaderData), { status, headers });

const build = {
  routes,
  entry: { module: { default: render, handleError: () => {} } },
  assets: { entry: { imports: [], module: "" }, routes, url: "", version: "1" },
  basename: "/",
  // This adds /admin/_.data to the names of a page's data.
  future: { v8_trailingSlashAwareDataRequests: true },
  prerender: [],
  routeDiscovery: { mode: "initial" },
  ssr: true,
};

express()
  .get("/actions-run", (req, res) => res.json(actionsRun))
  .use((req, res, next) => {
    res.set("X-Target", req.originalUrl);
    next();
  })
  .use(createRequestHandler({ build, mode: "production" }))
  .listen(Number(process.argv[2]), "127.0.0.1");
