package record

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"strings"
)

const (
	// strayBytes is what `artemis consumer` writes before a large body: the start of its own buffer.
	strayBytes = 4
	// largestUnpacked bounds a compressed body.
	largestUnpacked = 64 << 20
)

// The values of JMS_AMQP_ORIGINAL_ENCODING for the unusual sections.
const amqpSequence, amqpBinaryValue int16 = 3, 6

func (x XMLMessage) body(core coreProperties) (Body, error) {
	kind := x.headers.get("type")
	if kind == "text" && !x.fromJournal && !x.large {
		return Body{Type: TextBody, Value: strings.Join(x.sections, "")}, nil
	}
	stored, err := x.storedBody(core)
	if err != nil {
		return Body{}, err
	}
	in := &coreBuffer{rest: stored}
	var b Body
	switch kind {
	case "text":
		b = Body{Type: TextBody, Value: in.nullableText()}
	case "bytes":
		b = Body{Type: BytesBody, Value: in.take(len(stored))}
	case "object":
		b = Body{Type: ObjectBody, Value: in.object()}
	case "map":
		b = Body{Type: MapBody, Value: in.entries()}
	case "stream":
		b = Body{Type: StreamBody, Value: in.items()}
	case "default":
		if len(stored) > 0 {
			return b, errors.New(`is that of a core message of no type, which AMQP cannot carry. Give the message type="bytes"`)
		}
		b = Body{Type: GenericBody}
	default:
		return b, errors.New("is of no known type. The message's must be text, bytes, map, stream, object or default")
	}
	if len(in.rest) > 0 {
		in.fail(errDamaged)
	}
	switch encoding := core["JMS_AMQP_ORIGINAL_ENCODING"]; {
	case encoding == amqpSequence && b.Type == StreamBody:
		b.Section = SequenceSection
	case encoding == amqpBinaryValue && (b.Type == BytesBody || b.Type == ObjectBody):
		b.Section = ValueSection
	}
	return b, in.fault
}

// storedBody is the body as a core message holds it.
func (x XMLMessage) storedBody(core coreProperties) ([]byte, error) {
	compressed := core["_AMQ_LARGE_COMPRESSED"] == true
	stored := []byte{}
	for _, text := range x.sections { // each is padded by itself
		piece, err := parseURLBase64(text)
		if err != nil {
			return nil, err
		}
		stored = append(stored, piece...)
	}
	if x.large && !x.fromJournal {
		stored = stored[min(strayBytes, len(stored)):]
	}
	// The command closes its elements also when it has failed in the middle of a body.
	if size, known := core["_AMQ_LARGE_SIZE"].(int64); x.large && (len(stored) == 0 || known && !compressed && int64(len(stored)) < size) {
		return nil, errors.New("is not all there: the `artemis` command has failed to write this large message, as `consumer` can. Take it out of the file")
	}
	if !compressed {
		return stored, nil
	}
	packed, err := zlib.NewReader(bytes.NewReader(stored))
	if err == nil {
		stored, err = io.ReadAll(io.LimitReader(packed, largestUnpacked+1))
	}
	switch {
	case err != nil:
		return nil, errors.New("is compressed, and cannot be unpacked")
	case len(stored) > largestUnpacked:
		return nil, fmt.Errorf("unpacks to more than %d bytes", largestUnpacked)
	}
	return stored, nil
}
