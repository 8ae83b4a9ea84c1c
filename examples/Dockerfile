# From the root of a checkout: docker build -f examples/Dockerfile -t caddy-normalize-url .
FROM caddy:2.11.9-builder AS builder
WORKDIR /src
COPY . .
# The module is not published, so xcaddy must not ask a proxy about it.
RUN go mod tidy && GOPROXY=off xcaddy build v2.11.9 --output /usr/bin/caddy \
    --with github.com/caddynormalizeurl/caddy-normalize-url/caddymodule \
    --replace github.com/caddynormalizeurl/caddy-normalize-url=.

FROM caddy:2.11.9
COPY --from=builder /usr/bin/caddy /usr/bin/caddy
