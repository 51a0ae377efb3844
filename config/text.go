package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// plainText undoes what editors do to a file: a byte-order mark, the UTF-16 that
// it may announce, and CRLF. A file with no mark is taken as it is.
func plainText(data []byte) string {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // it replaces what it cannot decode
	return lineEndings.Replace(string(decoded))
}

// readText reads the file that a key names. Its error leaves out the path,
// which may be a password or a private key pasted under the wrong key.
func readText(key, path string) (string, error) {
	data, err := os.ReadFile(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return "", fmt.Errorf("%s cannot be read (%s); give the path of a readable file, absolute or from the configuration's folder", key, err.Error())
	}
	return plainText(data), nil
}
