package command

import (
	"fmt"
	"os"
	"strings"
)

// loadEnvfile sets those variables of a file that are not set yet, as `caddy run --envfile` does.
func loadEnvfile(file string) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	variables, err := parseEnvfile(string(content))
	if err != nil {
		return fmt.Errorf("%s:%w", file, err)
	}
	for name, value := range variables {
		if _, isSet := os.LookupEnv(name); isSet {
			continue
		}
		if err := os.Setenv(name, value); err != nil {
			return fmt.Errorf("%s: %s: %w", file, name, err)
		}
	}
	return nil
}

// parseEnvfile must give the values that the server gets, and Caddy does not export its
// parser. A dotenv library would differ: Caddy expands no $NAME, and cuts at # within quotes too.
// Errors quote no line, since it may hold a secret.
func parseEnvfile(content string) (map[string]string, error) {
	content = strings.ReplaceAll(strings.TrimPrefix(content, "\uFEFF"), "\r\n", "\n")
	lines := strings.Split(strings.TrimSuffix(content, "\n"), "\n")
	variables := map[string]string{}
	for i := 0; i < len(lines); i++ {
		line := strings.TrimSpace(lines[i])
		if line == "" || line[0] == '#' {
			continue
		}
		name, value, found := strings.Cut(line, "=")
		name = strings.TrimPrefix(name, "export ")
		if !found || name == "" || strings.Contains(name, " ") || strings.IndexAny(value, " \t") == 0 {
			return nil, fmt.Errorf("%d: the line must be KEY=VALUE, with no space in the key or around the =", i+1)
		}
		if before, _, hasComment := strings.Cut(value, "#"); hasComment {
			value = strings.TrimRight(before, " \t")
		}
		if strings.IndexAny(value, `"'`) == 0 {
			var more int
			value, more = unquoteEnv(value, line, lines[i+1:])
			i += more
		}
		variables[name] = value
	}
	return variables, nil
}

// unquoteEnv adds following lines to a value until one ends in its quote, and says how many it took.
func unquoteEnv(value, line string, following []string) (unquoted string, taken int) {
	quote := value[:1]
	unescape := strings.NewReplacer(`\`+quote, quote).Replace
	for !strings.HasSuffix(line, quote) || strings.HasSuffix(line, `\`+quote) {
		value = unescape(value)
		if taken == len(following) {
			break
		}
		line = unescape(following[taken])
		value += "\n" + line
		taken++
	}
	return strings.TrimSuffix(value[1:], quote), taken
}
