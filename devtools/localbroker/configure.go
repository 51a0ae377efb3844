package localbroker

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"os"
	"path/filepath"
	"strings"
	"text/template"
)

//go:embed templates
var templates embed.FS

// configure writes the broker's etc directory. It leaves existing data alone.
func (b *Broker) configure(ctx context.Context) error {
	etc := filepath.Join(b.dir, "etc")
	if err := os.MkdirAll(etc, 0o755); err != nil {
		return err
	}
	values := map[string]string{
		"Name": brokerName, "Management": loopback(b.ports.management), "Messaging": loopback(b.ports.messaging),
	}
	values["XML"], values["Acceptor"] = b.xml, b.acceptor
	if !strings.Contains(b.xml, "<max-disk-usage>") {
		values["XML"] += "<max-disk-usage>-1</max-disk-usage>"
	}
	if values["Data"] = cmp.Or(b.store, "data"); b.store != "" {
		values["Role"] = map[bool]string{false: "primary", true: "backup"}[b.backup]
	}
	values["Protocols"] = "CORE,AMQP"
	if hasConsole(b.Version) {
		values["Protocols"] += ",OPENWIRE"
		if err := b.createInstance(ctx); err != nil {
			return err
		}
		if err := render(etc, "bootstrap.xml", values); err != nil {
			return err
		}
	}
	return render(etc, "broker.xml", values)
}

// createInstance runs "artemis create", so that the console's login, roles and
// Origin policy are the ones that an operator gets.
func (b *Broker) createInstance(ctx context.Context) error {
	args := append(jvmOptions(nil), b.distributionArgs()...)
	args = append(args, "create", b.dir, "--force", "--silent", "--nio", "--no-autotune",
		"--require-login", "--user", b.User, "--password", b.Password, "--http-host", "localhost")
	if _, err := runTool(ctx, b.dir, "java", args...); err != nil {
		return err
	}
	// The console would work out the password's hash for each request, which takes a core in the tests.
	return os.WriteFile(filepath.Join(b.dir, "etc", "artemis-users.properties"), []byte(b.User+" = "+b.Password+"\n"), 0o600)
}

// render fills in the named template and writes it to dir.
func render(dir, name string, values any) error {
	t, err := template.ParseFS(templates, "templates/"+name+".tmpl")
	if err != nil {
		return err
	}
	var text bytes.Buffer
	if err := t.Execute(&text, values); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name), text.Bytes(), 0o644)
}
