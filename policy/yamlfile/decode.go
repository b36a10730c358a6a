package yamlfile

import (
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

// Decoder is a type that reads itself from a place, and records its own faults there.
type Decoder interface{ DecodeYAML(at Place) }

// Decode fills in the value that target points to, and records what does not fit. A struct's keys are
// its `yaml` tags; a field of type Place gets the place of its key or, without a tag, of the struct.
func (p Place) Decode(target any) { p.decode(reflect.ValueOf(target).Elem()) }

func (p Place) decode(value reflect.Value) {
	switch target := value.Addr().Interface().(type) {
	case *Place:
		*target = p
	case Decoder:
		target.DecodeYAML(p)
	case encoding.TextUnmarshaler:
		p.parse(func(text string) error { return target.UnmarshalText([]byte(text)) })
	case *time.Duration:
		p.parse(func(text string) (err error) {
			if *target, err = str2duration.ParseDuration(text); err != nil || *target <= 0 {
				return fmt.Errorf("%q is not a length of time such as 90s, 8h or 7d", text)
			}
			return nil
		})
	case *int:
		p.parse(func(text string) (err error) {
			if *target, err = strconv.Atoi(text); err != nil || *target <= 0 {
				return fmt.Errorf("%q is not a whole number above zero", text)
			}
			return nil
		})
	case *bool:
		p.parse(func(text string) error {
			*target = strings.EqualFold(text, "true")
			if !*target && !strings.EqualFold(text, "false") {
				return fmt.Errorf("%q is neither true nor false", text)
			}
			return nil
		})
	default:
		p.decodeKind(value)
	}
}

func (p Place) parse(read func(text string) error) {
	if text, ok := p.Text(); ok {
		if err := read(text); err != nil {
			p.Faultf("%v", err)
		}
	}
}

func (p Place) decodeKind(value reflect.Value) {
	switch value.Kind() {
	case reflect.String:
		text, ok := p.Text()
		if ok && strings.TrimSpace(text) == "" {
			p.Faultf("is empty; give it a value, or remove it")
		}
		value.SetString(text)
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		p.decode(value.Elem())
	case reflect.Slice:
		p.decodeItems(value, p.Items())
	case reflect.Map:
		value.Set(reflect.MakeMap(value.Type()))
		for _, entry := range p.Entries() {
			element := reflect.New(value.Type().Elem()).Elem()
			entry.decode(element)
			value.SetMapIndex(reflect.ValueOf(entry.Key).Convert(value.Type().Key()), element)
		}
	case reflect.Struct:
		p.decodeStruct(value)
	default:
		panic("yamlfile: cannot decode into " + value.Type().String())
	}
}

func (p Place) decodeItems(list reflect.Value, items []Place) {
	list.Set(reflect.MakeSlice(list.Type(), len(items), len(items)))
	for i, item := range items {
		item.decode(list.Index(i))
	}
}

func (p Place) decodeStruct(value reflect.Value) {
	fields := map[string]reflect.Value{}
	for field, content := range value.Fields() {
		if key := field.Tag.Get("yaml"); key != "" {
			fields[key] = content
		} else if field.Type == reflect.TypeFor[Place]() {
			content.Set(reflect.ValueOf(p))
		}
	}
	for _, entry := range p.Entries() {
		if field, known := fields[entry.Key]; known {
			entry.decode(field)
		} else {
			entry.path = p.path
			entry.Faultf("%s", Unknown("key", entry.Key, slices.Collect(maps.Keys(fields))))
		}
	}
}

// OneOrMany is a list that may be written as its only item.
type OneOrMany[T any] []T

// DecodeYAML implements [Decoder].
func (list *OneOrMany[T]) DecodeYAML(at Place) {
	at.decodeItems(reflect.ValueOf(list).Elem(), at.oneOrMany())
}

// OneOf reads a word from a closed set, for use in a [Decoder].
func OneOf[S ~string](at Place, target *S, kind string, valid ...S) {
	OneOfExplained(at, target, func(word S) string { return Unknown(kind, word, valid) }, valid...)
}

// OneOfExplained is [OneOf] with its own message for a word that is not valid.
func OneOfExplained[S ~string](at Place, target *S, explain func(word S) string, valid ...S) {
	text, ok := at.Text()
	*target = S(text)
	if ok && !slices.Contains(valid, *target) {
		at.Faultf("%s", explain(*target))
		at.file.offered = make([]string, len(valid))
		for i, word := range valid {
			at.file.offered[i] = string(word)
		}
	}
}

// JSON returns the value here as JSON would hold it, with each number as a [json.Number] that keeps every digit.
func (p Place) JSON() any {
	switch {
	case !p.Exists() || isNull(p.node):
		return nil
	case p.IsMap():
		object := map[string]any{}
		for _, entry := range p.Entries() {
			object[entry.Key] = entry.JSON()
		}
		return object
	case p.IsList():
		list := []any{}
		for _, item := range p.Items() {
			list = append(list, item.JSON())
		}
		return list
	}
	text, _ := p.Text()
	switch p.node.Tag {
	case "!!bool":
		return strings.EqualFold(text, "true")
	case "!!int", "!!float":
		if !json.Valid([]byte(text)) {
			p.Faultf("%s is unclear: write a number in plain digits with no leading zero, or put text in quotes", text)
			return nil
		}
		return json.Number(text)
	}
	return text
}
