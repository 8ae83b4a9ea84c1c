package options

import (
	"errors"
	"fmt"
	"strings"

	"github.com/caddyserver/caddy/v2"

	"github.com/caddynormalizeurl/caddy-normalize-url/codec/charset"
	"github.com/caddynormalizeurl/caddy-normalize-url/normalize"
)

// WholePolicy returns the policy of valid options, with its charset, its
// literal spellings and the values of its placeholders.
func (o *Options) WholePolicy() (normalize.Policy, error) {
	policy, err := o.policyWithCharset()
	if err != nil {
		return policy, err
	}
	policy.Literal = o.Habits().Lacks.AsLiteral()
	policy.Query.Drop, err = expandNames("drop", policy.Query.Drop)
	if err != nil {
		return policy, err
	}
	policy.Query.Allow, err = expandNames("allow", policy.Query.Allow)
	return policy, err
}

func (o *Options) policyWithCharset() (policy normalize.Policy, err error) {
	policy = o.Policy
	if o.CharsetName != "" {
		policy.Charset, err = charset.Lookup(o.CharsetName)
	}
	return policy, err
}

func (o *Options) validatePolicy() error {
	policy, err := o.policyWithCharset()
	if err != nil {
		return err
	}
	return errors.Join(policy.Validate(), checkPlaceholders("drop", policy.Query.Drop), checkPlaceholders("allow", policy.Query.Allow))
}

// checkPlaceholders refuses those of a request, since a policy is the same for all.
func checkPlaceholders(option string, names []string) error {
	for _, name := range names {
		if _, err := caddy.NewReplacer().ReplaceOrErr(name, false, true); err != nil {
			return fmt.Errorf(`%s: %q has a placeholder that is not known when the config loads, as {env.NAME} is; write a plain brace as \{`, option, name)
		}
	}
	return nil
}

// expandNames fills in placeholders such as {env.NAMES}, whose value may be several names.
func expandNames(option string, names []string) (expanded []string, err error) {
	for _, name := range names {
		value, err := caddy.NewReplacer().ReplaceOrErr(name, true, true)
		isBlank := value != name && strings.TrimSpace(value) == ""
		switch {
		case err != nil || isBlank:
			return nil, fmt.Errorf("%s: %q has a placeholder that is empty", option, name)
		case value == name:
			expanded = append(expanded, name)
		default:
			expanded = append(expanded, strings.Fields(value)...)
		}
	}
	return expanded, nil
}
