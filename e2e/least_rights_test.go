package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fletch/devtools/localbroker"
)

func TestTheManualsLeastRightsCoverEveryOperationAndNoOther(t *testing.T) {
	anyVersion(t)
	allowed := findAll(t, `<access method="([^"]+)"`, "docs/production.md")
	called := findAll(t, `"([a-z]\w+)\([\w,]*\)"`, "broker/*.go")
	covers := func(glob, method string) bool {
		matched, _ := path.Match(glob, method)
		return matched
	}
	for _, method := range called {
		if !slices.ContainsFunc(allowed, func(glob string) bool { return covers(glob, method) }) {
			t.Errorf("docs/production.md does not allow %s", method)
		}
	}
	for _, glob := range allowed {
		if glob != "is*" && !slices.ContainsFunc(called, func(method string) bool { return covers(glob, method) }) {
			t.Errorf("docs/production.md allows %s, which is never called", glob)
		}
	}
}

// leastMessagingRights is those of the manual. The test's own client consumes from a.
const leastMessagingRights = `<security-settings>
	<security-setting match="#"><permission type="send" roles="amq"/><permission type="browse" roles="amq"/></security-setting>
	<security-setting match="a"><permission type="send" roles="amq"/><permission type="browse" roles="amq"/><permission type="consume" roles="amq"/></security-setting>
	<security-setting match="fletch.bin.#"><permission type="browse" roles="amq"/><permission type="consume" roles="amq"/></security-setting>
	<security-setting match="closed"><permission type="send" roles="other"/></security-setting>
</security-settings>`

func TestTheLeastRightsSufficeAndAWriteWithoutItsRightIsRefused(t *testing.T) {
	if !hasConsole() {
		t.Skip("only a distribution has management.xml")
	}
	t.Parallel()
	dir := t.TempDir()
	b, err := localbroker.Start(t.Context(), localbroker.Options{Dir: dir})
	check(t, err)
	t.Cleanup(b.Stop)
	rights := findAll(t, "(?s)```xml\n(.*?)```", "docs/production.md")[0]
	rights = strings.NewReplacer(`<access method="pause" roles="fletch"/>`, "", `"fletch"`, `"amq"`).Replace(rights)
	check(t, os.WriteFile(filepath.Join(dir, "etc", "management.xml"), fmt.Appendf(nil,
		`<management-context xmlns="http://activemq.apache.org/schema"><authorisation><allowlist><entry domain="hawtio"/></allowlist>
		<default-access><access method="none" roles="amq"/></default-access>%s</authorisation></management-context>`, rights), 0o600))
	settings := filepath.Join(dir, "etc", "broker.xml")
	unsecured, err := os.ReadFile(settings)
	check(t, err)
	check(t, os.WriteFile(settings, bytes.Replace(unsecured, []byte("<security-enabled>false</security-enabled>"), []byte(leastMessagingRights), 1), 0o600))
	check(t, b.Restart(t.Context()))

	c := startFletch(t, oneEnvironment(node{Broker: b, name: open}.config(), node{Broker: b, name: otherName}.config())).admin(t)
	c.awaitState("ACTIVE")
	c.mutate("queueCreate", vars{"input": vars{"broker": open, "name": "a"}}).succeeded()
	for _, text := range []string{"1", "2", "3"} {
		c.mutate("messagePublish", vars{"input": vars{"broker": open, "address": "a", "text": text}}).succeeded()
	}
	c.finish("bulkDeadLetter", c.all("a")).wantCounts(3, 0)
	c.mutate("messageRetry", c.first("DLQ")).succeeded()
	if canPace() {
		bin := c.finish("bulkPark", c.all("DLQ")).at("id").text()
		c.finish("binRestore", id(bin)).wantCounts(2, 0)
		c.wantBinGone(b, bin)
	}
	c.finish("bulkDelete", c.all("DLQ"), ifAble(paced), because).wantCounts(2, 0)
	c.bodies("a").want(`["1"]`)
	c.queue("a", "findings { code }").at("findings.*.code").want(`["NO_CONSUMER"]`)
	c.createDivert(between("a", "DLQ", "COPIES")).succeeded()

	for _, name := range []string{"kept", "closed"} {
		c.mutate("queueCreate", vars{"input": vars{"broker": open, "name": name}}).succeeded()
	}
	lines := c.export("a").wantComplete().text
	c.importLines("kept", lines, keyed("first")).wantImported(1)
	c.export("kept").wantComplete().ending.at("count").want("1")
	c.importLines("closed", lines).refused("BROKER_REFUSED", "security-settings")
	c.wantExportRefused(c.exportPath("closed"), http.StatusBadGateway, "BROKER_REFUSED", "security-settings")
	if canPace() {
		c.on(otherName).awaitState("ACTIVE")
		c.importLines("kept", textLine("lost", withOrigin("DLQ", "DLQ"))).wantImported(1)
		c.finish("bulkTransfer", c.all("kept"), toQueueOn(otherName, "ExpiryQueue")).wantCounts(2, 0)
		c.importLines("ExpiryQueue", textLine("new")).wantImported(1)
		bin := c.finish("bulkPark", c.all("ExpiryQueue")).at("id").text()
		c.exportAt(binExportPath(bin)).wantComplete().ending.at("count").want("3")
		c.finish("binRetry", id(bin)).wantCounts(2, 1)
		c.finish("binDelete", id(bin)).wantCounts(1, 0)
		c.wantBinGone(b, bin)
	}

	app := connectAMQP(t, b)
	app.hold("a", 1)
	app.hold("a", 0)
	c.queue("a", "address { producers { sent } stats { routed } settings { all } }")
	c.mutate("consumerClose", c.closing("a", 0)).succeeded()
	c.mutate("connectionClose", c.disconnecting("a", 0)).succeeded()
	c.mutate("addressCreate", merged(c.addressNamed("b"), vars{"routingTypes": []string{"ANYCAST"}})).succeeded()
	c.mutate("addressDelete", c.addressNamed("b")).succeeded()

	c.mutate("queuePause", c.named("a")).refused("BROKER_REFUSED", "management.xml")
}
