package localbroker

import (
	"context"
	"fmt"
)

// Divert describes a divert to create. Its routing name is its name, and its routing type STRIP.
type Divert struct {
	Name, From, To string
	Exclusive      bool
	Filter         string
	// Transformer is a Java class that the broker has.
	Transformer string
}

// CreateDivert creates a divert. The broker reports success even if the name is taken.
func (b *Broker) CreateDivert(ctx context.Context, d Divert) error {
	var transformer any
	if d.Transformer != "" {
		transformer = d.Transformer
	}
	signature := fmt.Sprintf("createDivert(%[1]s,%[1]s,%[1]s,%[1]s,boolean,%[1]s,%[1]s,%[1]s)", "java.lang.String")
	return b.Exec(ctx, b.BrokerMBean(), signature, nil, d.Name, d.Name, d.From, d.To, d.Exclusive, d.Filter, transformer, "STRIP")
}
