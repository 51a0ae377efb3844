package broker

import "context"

// SettingsOf is Settings for many addresses, by name, in one request.
func (r *Reader) SettingsOf(ctx context.Context, addresses []string) (map[string]*Settings, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	var calls []*call
	results := map[string]func() Settings{}
	for _, address := range addresses {
		if !Unsendable(address) {
			ask, result := id.settings(address)
			calls, results[address] = append(calls, ask), result
		}
	}
	if len(calls) == 0 {
		return nil, nil
	}
	if err := r.c.read(ctx, calls...); err != nil {
		return nil, err
	}
	all := make(map[string]*Settings, len(results))
	for address, result := range results {
		all[address] = new(result())
	}
	return all, nil
}
