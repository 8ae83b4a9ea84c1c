// Command caddy is standard Caddy plus normalize_url, for trying the module
// without xcaddy.
package main

import (
	caddycmd "github.com/caddyserver/caddy/v2/cmd"
	_ "github.com/caddyserver/caddy/v2/modules/standard"

	_ "github.com/caddynormalizeurl/caddy-normalize-url/caddymodule"
)

func main() {
	caddycmd.Main()
}
