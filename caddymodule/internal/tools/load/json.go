package load

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/tools/source"
)

// checkJSON finds the unknown fields, the nulls and the missing modules anywhere in a JSON
// config. Caddy finds them only as it provisions each module, which may listen, dial or write.
func (l *loader) checkJSON(file string) error {
	text := l.files[file]
	var config caddy.Config
	err := json.Unmarshal([]byte(text), new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return source.NewFile(file, text).PlaceAt(int(syntax.Offset)-1).Errorf("%w", err)
	}
	err = caddy.StrictUnmarshalJSON(caddy.RemoveMetaFields([]byte(text)), &config)
	if err == nil {
		err = jsonChecker{l, file}.checkFields(reflect.ValueOf(config))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}

type jsonChecker struct {
	*loader
	file string
}

// A field is one of a decoded struct.
type field struct {
	name string
	// tag is its `caddy` tag, which says how modules are named in it.
	tag map[string]string
}

func (c jsonChecker) checkFields(v reflect.Value) error {
	for info, value := range v.Fields() {
		name, _, _ := strings.Cut(info.Tag.Get("json"), ",")
		isInJSON := name != "-" || info.Tag.Get("caddy") != ""
		if !info.IsExported() || !isInJSON {
			continue
		}
		tag, err := caddy.ParseStructTag(info.Tag.Get("caddy"))
		if err == nil {
			err = c.checkValue(value, field{name, tag}, "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkValue takes a value in a field, with its key if it is in a map.
func (c jsonChecker) checkValue(v reflect.Value, in field, key string) (err error) {
	switch v.Kind() {
	case reflect.Pointer:
		return c.checkValue(v.Elem(), in, key)
	case reflect.Struct:
		return c.checkFields(v)
	case reflect.Map:
		for entry := v.MapRange(); err == nil && entry.Next(); {
			err = c.checkElement(entry.Value(), in, entry.Key().String())
		}
	case reflect.Slice:
		if raw, isRaw := reflect.TypeAssert[json.RawMessage](v); isRaw {
			return c.checkModule(raw, in, key)
		}
		for i := 0; err == nil && i < v.Len(); i++ {
			err = c.checkElement(v.Index(i), in, key)
		}
	default:
	}
	return err
}

// checkElement refuses a null in a list or a map of objects. Caddy's modules crash on one.
func (c jsonChecker) checkElement(v reflect.Value, in field, key string) error {
	if v.Kind() == reflect.Pointer && v.IsNil() {
		return fmt.Errorf("%s holds a null", strings.TrimSpace(in.name+" "+key))
	}
	return c.checkValue(v, in, key)
}

func (c jsonChecker) checkModule(raw json.RawMessage, in field, name string) (err error) {
	namespace, isModule := in.tag["namespace"]
	if !isModule || raw == nil {
		return nil
	}
	if key := in.tag["inline_key"]; key != "" {
		name, raw, err = CutName(raw, key)
		if err != nil {
			return fmt.Errorf("%s: %w", namespace, err)
		}
	}
	id := strings.TrimPrefix(namespace+"."+name, ".")
	if !HasModule(id) {
		return c.noteMissing(id, namespace, name)
	}
	module, err := Decode(id, raw)
	if err != nil {
		return err
	}
	if err := c.checkValue(reflect.ValueOf(module), field{name: "it"}, ""); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (c jsonChecker) noteMissing(id, namespace, name string) error {
	if meant := likelyMeant(name, moduleNames(namespace)); meant != "" {
		return fmt.Errorf("unknown module %s; did you mean %s?", id, meant)
	}
	if !isPluginName(strings.ReplaceAll(name, ".", "_")) {
		return fmt.Errorf("%s: %q is no module's name", namespace, name)
	}
	text := c.files[c.file]
	wanted := StandIn{Kind: Option, Name: id}
	switch namespace {
	case "http.handlers":
		wanted.Kind, wanted.Name = Directive, name
	case "http.matchers":
		wanted.Kind, wanted.Name = Matcher, name
	}
	c.standInAt(source.NewFile(c.file, text).PlaceAt(strings.Index(text, `"`+name+`"`)), wanted)
	return nil
}

// CutName splits the JSON of a module into its name, which stands under key, and its other fields.
func CutName(raw json.RawMessage, key string) (name string, config json.RawMessage, err error) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(raw, &fields) != nil || json.Unmarshal(fields[key], &name) != nil {
		return "", nil, fmt.Errorf("a module must be an object with its name in %q", key)
	}
	delete(fields, key)
	return name, caddyconfig.JSON(fields, nil), nil
}

// Decode returns a module that is not provisioned.
func Decode(id string, config json.RawMessage) (caddy.Module, error) {
	info, err := caddy.GetModule(id)
	if err != nil {
		return nil, err
	}
	module := info.New()
	if err := caddy.StrictUnmarshalJSON(config, &module); err != nil {
		return nil, fmt.Errorf("%s: %w", id, err)
	}
	if module == nil {
		return nil, fmt.Errorf("%s: it is null", id)
	}
	return module, nil
}
