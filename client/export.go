package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
)

// Export returns the lines of GET /export as they come. The caller closes them.
func (c *Client) Export(ctx context.Context, parameters url.Values) (io.ReadCloser, error) {
	address := c.base.JoinPath("export")
	address.RawQuery = parameters.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	return c.send(request, "application/jsonl")
}
