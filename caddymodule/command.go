package caddymodule

import (
	caddycmd "github.com/caddyserver/caddy/v2/cmd"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/command"
)

func init() {
	caddycmd.RegisterCommand(caddycmd.Command{
		Name:      "normalize-url",
		Usage:     "check|explain|audit|encode|decode",
		Short:     "Checks path rules, shows what normalize_url does, and encodes or decodes text",
		CobraFunc: command.AddTo,
	})
}
