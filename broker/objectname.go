package broker

import (
	"strings"

	"fletch/report"
)

// anyValue stands for every value of a key in an object name.
const anyValue = "*"

var quoting = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `*`, `\*`, `?`, `\?`, "\n", `\n`)

// quoted writes a name as a value in an object name, as ObjectName.quote does.
func quoted(name string) string { return `"` + quoting.Replace(name) + `"` }

// objectKeys splits an object name into its keys and their unquoted values.
// Their order depends on Jolokia's version, and a value can hold , = and :.
func objectKeys(name string) map[string]string {
	keys := map[string]string{}
	_, rest, _ := strings.Cut(name, ":")
	for rest != "" {
		var key string
		key, rest, _ = strings.Cut(rest, "=")
		if strings.HasPrefix(rest, `"`) {
			keys[key], rest = unquote(rest[1:])
			rest = strings.TrimPrefix(rest, ",")
		} else {
			keys[key], rest, _ = strings.Cut(rest, ",")
		}
	}
	return keys
}

// unquote reads up to the closing quote, and returns what follows it too.
func unquote(text string) (value, rest string) {
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '"' {
			return b.String(), text[i+1:]
		}
		if c == '\\' && i+1 < len(text) {
			i++
			if c = text[i]; c == 'n' {
				c = '\n'
			}
		}
		b.WriteByte(c)
	}
	return b.String(), ""
}

// NoQueue is the error for a queue that is not there, or that must seem so.
func NoQueue(broker, queue string) *report.Error {
	return report.Errorf(report.NotFound, "Broker %q has no queue %q that you may view. Names are case-sensitive; `queues` lists them.", broker, queue)
}

// NoAddress is the error for an address that is not there, or that must seem so.
func NoAddress(broker, address string) *report.Error {
	return report.Errorf(report.NotFound, "Broker %q has no address %q that you may view. Names are case-sensitive; `addresses` lists them.", broker, address)
}

func (id *identity) address(name string) mbean {
	return mbean{id.addressPrefix(quoted(name)), NoAddress(id.broker, name)}
}

func (id *identity) queue(q QueueRef) mbean {
	routingType := quoted(strings.ToLower(string(q.RoutingType)))
	return mbean{id.queueName(quoted(q.Address), routingType, quoted(q.Name)), NoQueue(id.broker, q.Name)}
}

// queues is a pattern. Its arguments are quoted names, or anyValue.
func (id *identity) queues(address, queue string) mbean {
	return mbean{id.queueName(address, anyValue, queue), errNoMBean}
}

// diverts takes quoted names, or anyValue for a pattern.
func (id *identity) diverts(address, divert string) mbean {
	return mbean{id.addressPrefix(address) + ",subcomponent=diverts,divert=" + divert, errNoMBean}
}

func (id *identity) addressPrefix(address string) string {
	return id.server.name + ",component=addresses,address=" + address
}

func (id *identity) queueName(address, routingType, queue string) string {
	return id.addressPrefix(address) + ",subcomponent=queues,routing-type=" + routingType + ",queue=" + queue
}
