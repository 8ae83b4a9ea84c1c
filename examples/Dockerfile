# From the root of a checkout: docker build -f examples/Dockerfile -t caddy-normalize-url .
FROM caddy:2.11.9-builder AS builder
WORKDIR /src
COPY . .
ARG MOD=github.com/caddynormalizeurl/caddy-normalize-url
# The module is not published, so Go must not look for it online.
RUN GOPRIVATE=$MOD GOVCS=$MOD:off xcaddy build v2.11.9 --output /usr/bin/caddy \
    --with $MOD/caddymodule --replace $MOD=.

FROM caddy:2.11.9
COPY --from=builder /usr/bin/caddy /usr/bin/caddy
