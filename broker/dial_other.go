//go:build !linux

package broker

import "net"

func acknowledgePromptly(conn net.Conn) net.Conn { return conn }
