package config

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"unicode/utf16"
)

var lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// plainText undoes what editors do to a file: UTF-16, a byte-order mark, CRLF.
func plainText(data []byte) string {
	text := string(data)
	if order := utf16Order(data); order != nil {
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = order.Uint16(data[2*i:])
		}
		text = string(utf16.Decode(units))
	}
	return lineEndings.Replace(strings.TrimLeft(text, "\ufeff"))
}

// utf16Order returns nil unless data is UTF-16. Without a byte-order mark, the
// zero byte of a first ASCII character tells.
func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case len(data) < 2 || len(data)%2 != 0:
		return nil
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}), data[0] != 0 && data[1] == 0:
		return binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}), data[0] == 0 && data[1] != 0:
		return binary.BigEndian
	}
	return nil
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
