// A shared library for go_host.c, which keeps memory in both heaps.
package main

import "C"

import "strings"

var kept [][]byte

//export Keep
func Keep() {
	C.CString(strings.Repeat("x", 1000))
	kept = append(kept, make([]byte, 50000))
}

func main() {}
