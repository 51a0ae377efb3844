package localbroker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// Read decodes an MBean's attribute into the value that into points to.
// A number that goes into an interface becomes a json.Number.
func (b *Broker) Read(ctx context.Context, mbean, attribute string, into any) error {
	request := map[string]any{"type": "read", "mbean": mbean, "attribute": attribute}
	if err := b.jolokia(ctx, request, into); err != nil {
		return fmt.Errorf("read %s of %s: %w", attribute, mbean, err)
	}
	return nil
}

// Exec calls an operation, such as "countMessages(java.lang.String)", and
// decodes its result as Read does. A nil into ignores the result. What Artemis
// returns as JSON text is a string here, and needs decoding again.
func (b *Broker) Exec(ctx context.Context, mbean, signature string, into any, args ...any) error {
	request := map[string]any{"type": "exec", "mbean": mbean, "operation": signature}
	if len(args) > 0 {
		request["arguments"] = args
	}
	if err := b.jolokia(ctx, request, into); err != nil {
		return fmt.Errorf("call %s on %s: %w", signature, mbean, err)
	}
	return nil
}

func (b *Broker) jolokia(ctx context.Context, request map[string]any, into any) error {
	body, err := b.post(ctx, request)
	if err != nil {
		return err
	}
	var reply struct {
		Status int
		Error  string
		Value  json.RawMessage
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return fmt.Errorf("decode %.200q: %w", body, err)
	}
	if reply.Status != http.StatusOK {
		return fmt.Errorf("status %d: %s", reply.Status, reply.Error)
	}
	if into == nil || reply.Value == nil {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(reply.Value))
	decoder.UseNumber()
	return decoder.Decode(into)
}

func (b *Broker) post(ctx context.Context, request map[string]any) ([]byte, error) {
	payload, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, b.URL, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	req.SetBasicAuth(b.User, b.Password)
	req.Header.Set("Content-Type", "application/json; charset=utf-8")
	req.Header.Set("Origin", "http://localhost") // what the console's policy allows
	resp, err := b.http.Do(req)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(resp.Body)
	if err := errors.Join(err, resp.Body.Close()); err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("HTTP %s: %.500s", resp.Status, body)
	}
	return body, nil
}
