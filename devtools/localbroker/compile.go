package localbroker

import (
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
)

//go:embed java/*.java
var javaSources embed.FS

// compileClient returns a directory with the core client's classes. It is named
// after the source, so that a change to that is compiled afresh.
func (b *Broker) compileClient(ctx context.Context) (string, error) {
	files, err := fs.Glob(javaSources, "java/*.java")
	if err != nil {
		return "", err
	}
	var source []byte
	for _, file := range files {
		text, err := javaSources.ReadFile(file)
		if err != nil {
			return "", err
		}
		source = append(source, text...)
	}
	return cached(fmt.Sprintf("client-%s-%.6x", b.Version, sha256.Sum256(source)), func(dir string) error {
		if err := os.CopyFS(dir, javaSources); err != nil {
			return err
		}
		args := []string{
			"-J-XX:TieredStopAtLevel=1", "--release", "17", "-proc:none",
			"-Xlint:all,-path", "-Werror", // some jars' manifests name jars that are not there
			"-classpath", b.jars(), "-d", ".",
		}
		_, err := runTool(ctx, dir, "javac", append(args, files...)...)
		return err
	})
}
