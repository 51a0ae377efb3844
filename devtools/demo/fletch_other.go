//go:build !linux

package main

import "os/exec"

func dieWithDemo(*exec.Cmd) {}
