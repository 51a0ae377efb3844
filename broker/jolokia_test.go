package broker

import (
	"encoding/json"
	"reflect"
	"testing"
)

func TestTheQuickDecoderReadsARowAsTheStandardOneDoesOrLeavesItToThat(t *testing.T) {
	for value, quick := range map[string]bool{
		`[{"messageID":"9007199254740993","userID":"ID:1","durable":true,"priority":4,"timestamp":1700000000000,"type":3}]`: true,
		`[{"text":"half \ud83d, + 9 more","address":"\ude00 \ud83d\ude00 \ud83d\u0041 \u0000 \/ é"}]`:                       true,
		"[{\"text\":\"not UTF-8: \xff\xc3\"}]":                                              true,
		`[{"text":null,"StringProperties":{"a":null,"A":"","\u00e9\n":"\""}},{"text":""}]`:  true,
		`[{"LongProperties":{"n":-9223372036854775808},"DoubleProperties":{"x":1.0E-300}}]`: true,
		`[{"FloatProperties":{"nan":null},"IntProperties":null,"unknown":[{"a":[1]}]}]`:     true,
		`[{"BodyPreview":[-128,0,127]},{"BodyPreview":[]}]`:                                 true,
		`[]`:                      true,
		`null`:                    false,
		`[{"BodyPreview":[128]}]`: false,
		`[{"priority":"high"}]`:   false,
		`[{"text":"cut`:           false,
	} {
		var got, want []browsedRow
		decoded := decodeAtOnce([]byte(`[{"value":`+value+`,"status":200}]`), []*call{{into: &got}})
		if decoded != quick {
			t.Errorf("%s: decoded is %v", value, decoded)
		}
		if decoded && (json.Unmarshal([]byte(value), &want) != nil || !reflect.DeepEqual(got, want)) {
			t.Errorf("%s:\n got %+v\nwant %+v", value, got, want)
		}
	}
}
