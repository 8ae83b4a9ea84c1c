package offline

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig"
)

// checkSpelling finds the unknown fields and modules anywhere in a JSON config. Caddy
// finds them only as it provisions each module, which may listen, dial or write.
func checkSpelling(raw []byte) error {
	var config caddy.Config
	if err := caddy.StrictUnmarshalJSON(caddy.RemoveMetaFields(raw), &config); err != nil {
		return err
	}
	return checkValue(reflect.ValueOf(config), nil, "")
}

// checkValue looks for modules in a decoded value. tag is the `caddy` tag of the field that
// holds it, which says how modules are named there, and key is its key, if it is in a map.
func checkValue(v reflect.Value, tag map[string]string, key string) (err error) {
	switch v.Kind() {
	case reflect.Pointer:
		return checkValue(v.Elem(), tag, key)
	case reflect.Struct:
		return checkFields(v)
	case reflect.Map:
		for entry := v.MapRange(); err == nil && entry.Next(); {
			err = checkValue(entry.Value(), tag, entry.Key().String())
		}
	case reflect.Slice:
		if raw, isRaw := reflect.TypeAssert[json.RawMessage](v); isRaw {
			return checkModule(raw, tag, key)
		}
		for i := 0; err == nil && i < v.Len(); i++ {
			err = checkValue(v.Index(i), tag, key)
		}
	default:
	}
	return err
}

func checkFields(v reflect.Value) error {
	for field, value := range v.Fields() {
		if !field.IsExported() || field.Tag.Get("json") == "-" && field.Tag.Get("caddy") == "" {
			continue
		}
		tag, err := caddy.ParseStructTag(field.Tag.Get("caddy"))
		if err == nil {
			err = checkValue(value, tag, "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func checkModule(raw json.RawMessage, tag map[string]string, name string) (err error) {
	namespace, isModule := tag["namespace"]
	if !isModule || raw == nil {
		return nil
	}
	if key := tag["inline_key"]; key != "" {
		var fields map[string]json.RawMessage
		if name, fields, err = cutName(raw, key); err != nil {
			return fmt.Errorf("%s: %w", namespace, err)
		}
		raw = caddyconfig.JSON(fields, nil)
	}
	module, err := decode(strings.TrimPrefix(namespace+"."+name, "."), raw)
	if err != nil {
		return err
	}
	return checkValue(reflect.ValueOf(module), nil, "")
}

// cutName splits the JSON of a module into its name, which stands under key, and its other fields.
func cutName(raw json.RawMessage, key string) (name string, fields map[string]json.RawMessage, err error) {
	if json.Unmarshal(raw, &fields) != nil || json.Unmarshal(fields[key], &name) != nil {
		return "", nil, fmt.Errorf("a module must be an object with its name in %q: %.100s", key, raw)
	}
	delete(fields, key)
	return name, fields, nil
}

// decode returns a module that is not provisioned.
func decode(id string, config json.RawMessage) (caddy.Module, error) {
	info, err := caddy.GetModule(id)
	if err != nil {
		return nil, err
	}
	module := info.New()
	if err = caddy.StrictUnmarshalJSON(config, &module); err == nil && module == nil {
		err = errors.New("it is null")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", id, err)
	}
	return module, nil
}
