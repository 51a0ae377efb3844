package localbroker

import (
	"fmt"
	"math"
)

// wireProperty is a typed value on its way to or from PropertyValues.java.
// Floating-point values travel as their bits, since JSON has no NaN or infinity.
type wireProperty struct {
	Type   string `json:"type"`
	Text   string `json:"text"`
	Number int64  `json:"number"`
	Bytes  []byte `json:"bytes,omitempty"`
}

func encodeProperty(value any) (wireProperty, error) {
	switch v := value.(type) {
	case nil:
		return wireProperty{Type: "null"}, nil
	case string:
		return wireProperty{Type: "string", Text: v}, nil
	case []byte:
		return wireProperty{Type: "bytes", Bytes: v}, nil
	case bool:
		return wireProperty{Type: "boolean", Text: fmt.Sprint(v)}, nil
	case int8:
		return wireProperty{Type: "byte", Number: int64(v)}, nil
	case int16:
		return wireProperty{Type: "short", Number: int64(v)}, nil
	case int32:
		return wireProperty{Type: "int", Number: int64(v)}, nil
	case int:
		if v < math.MinInt32 || v > math.MaxInt32 {
			return wireProperty{}, fmt.Errorf("%d does not fit the broker's int: pass an int64", v)
		}
		return wireProperty{Type: "int", Number: int64(v)}, nil
	case int64:
		return wireProperty{Type: "long", Number: v}, nil
	case float32:
		return wireProperty{Type: "float", Number: int64(math.Float32bits(v))}, nil
	case float64:
		return wireProperty{Type: "double", Number: int64(math.Float64bits(v))}, nil
	}
	return wireProperty{}, fmt.Errorf("the broker has no type for a %T", value)
}

func (p wireProperty) decode() (any, error) {
	switch p.Type {
	case "null":
		return nil, nil
	case "string":
		return p.Text, nil
	case "bytes":
		return p.Bytes, nil
	case "boolean":
		return p.Text == "true", nil
	case "byte":
		return int8(p.Number), nil
	case "short":
		return int16(p.Number), nil
	case "int":
		return int32(p.Number), nil
	case "long":
		return p.Number, nil
	case "float":
		return math.Float32frombits(uint32(p.Number)), nil
	case "double":
		return math.Float64frombits(uint64(p.Number)), nil
	}
	return nil, fmt.Errorf("unknown type %q", p.Type)
}
