// Go that calls C, which allocates. Before each kind of call it has noted its own stack, and after
// "done" it prints those as JSON: for each size, the frames as "function:line". With an argument
// it is never done.
package main

/*
#include <stdlib.h>

void *volatile kept;

__attribute__((noinline)) void keep_in_c(size_t size) { kept = malloc(size); }
*/
import "C"

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"
	"unsafe"
)

const rounds = 200

var (
	input  = bufio.NewReader(os.Stdin)
	stacks = map[int][]string{}
	lock   sync.Mutex
)

// noted returns its argument, so that it can share a line with the call of C.
//
//go:noinline
func noted(size int) int {
	var names []string
	addresses := make([]uintptr, 64)
	frames := runtime.CallersFrames(addresses[:runtime.Callers(2, addresses)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		names = append(names, fmt.Sprintf("%s:%d", frame.Function, frame.Line))
	}
	lock.Lock()
	defer lock.Unlock()
	stacks[size] = names
	return size
}

//go:noinline
func leaky() { C.CString(strings.Repeat("x", noted(1001)-1)) }

//go:noinline
func tidy() { C.free(unsafe.Pointer(C.CString(strings.Repeat("x", 1001)))) }

//go:noinline
func throughC(size int) { C.keep_in_c(C.size_t(noted(size))) }

func inlined(size int) { throughC(size) }

// deep makes its goroutine's stack grow, and so move.
//
//go:noinline
func deep(depth int) byte {
	var room [900]byte
	room[depth] = 1
	if depth == 0 {
		inlined(1004)
		return 0
	}
	return deep(depth-1) + room[depth/2]
}

func onGoroutine(done chan byte) { done <- deep(20) }

func main() {
	done := make(chan byte)

	fmt.Println("ready")
	input.ReadString('\n')
	for i := 0; i < rounds || len(os.Args) > 1; i++ {
		go onGoroutine(done)
		leaky()
		tidy()
		inlined(1003)
		<-done
		if len(os.Args) > 1 {
			time.Sleep(time.Millisecond)
		}
	}
	fmt.Println("done")
	json.NewEncoder(os.Stdout).Encode(stacks)
	input.ReadString('\n')
}
