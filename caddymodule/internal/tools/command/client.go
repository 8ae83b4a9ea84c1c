package command

import (
	"fmt"
	"net/http"
	"net/netip"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/offline"
)

// clientFlags describe the rest of the request that explain is asked about.
type clientFlags struct {
	method, address string
	headers         []string
}

func (f *clientFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.method, "method", "X", http.MethodGet, "method of the request")
	cmd.Flags().StringArrayVarP(&f.headers, "header", "H", nil, "header of the request, as 'Name: value'; may be repeated")
	cmd.Flags().StringVar(&f.address, "client", "", "IP address of the client (default: one that no rule trusts)")
}

func (f *clientFlags) request() (offline.Request, error) {
	request := offline.Request{Method: f.method, RemoteIP: f.address, Header: http.Header{}}
	if !httpguts.ValidHeaderFieldName(f.method) {
		return request, fmt.Errorf("--method %q is no HTTP method", f.method)
	}
	if _, err := netip.ParseAddr(f.address); err != nil && f.address != "" {
		return request, fmt.Errorf("--client %q is no IP address", f.address)
	}
	for _, line := range f.headers {
		name, value, found := strings.Cut(line, ":")
		if !found || !httpguts.ValidHeaderFieldName(name) {
			return request, fmt.Errorf("--header %q must look like 'Name: value'", line)
		}
		request.Header.Add(name, strings.TrimSpace(value))
	}
	request.Host = request.Header.Get("Host")
	request.Header.Del("Host")
	return request, nil
}
