package localbroker

import (
	"encoding/json"
	"math"
	"reflect"
	"testing"
	"time"
)

func TestPropertiesKeepTheirTypesOnTheWire(t *testing.T) {
	properties := map[string]any{
		"string": "5", "bool": true, "byte": int8(-5), "short": int16(5), "int": int32(5),
		"long": int64(math.MaxInt64), "float": float32(-1.1), "double": math.Inf(-1),
		"bytes": []byte{5}, "null": nil,
	}
	sent, err := Message{Properties: properties}.wire()
	if err != nil {
		t.Fatal(err)
	}
	line, err := json.Marshal(sent)
	if err != nil {
		t.Fatal(err)
	}
	var arrived wireMessage
	if err := json.Unmarshal(line, &arrived); err != nil {
		t.Fatal(err)
	}
	got, err := arrived.received()
	want := Received{Type: TypeText, Properties: properties, Priority: 4, Durable: true}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v, want %#v", got, err, want)
	}
}

func TestMessagesThatTheBrokerCannotHoldAreRefused(t *testing.T) {
	for _, message := range []Message{
		{Priority: new(10)},
		{Properties: map[string]any{"at": time.Now()}},
		{Properties: map[string]any{"unsigned": uint8(1)}},
	} {
		if _, err := message.wire(); err == nil {
			t.Errorf("%+v was accepted", message)
		}
	}
}
