package offline

// ListenAddresses returns those of the site's server, such as ":443".
func (s *Site) ListenAddresses() []string {
	return s.server.config.Listen
}

// HasTLSPolicy reports whether the site's server is set up for TLS, whatever its port.
func (s *Site) HasTLSPolicy() bool {
	return len(s.server.config.TLSConnPolicies) > 0
}
