// Usage: accounts [collecting]. Builds a heap and goroutines, and then holds still and prints its
// own accounts as JSON, with the address of its /debug/pprof/heap. With an argument, it goes on to
// collect without a pause.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	_ "net/http/pprof"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"time"
)

type node struct {
	next  *node
	label string
}

type shelf[T any] struct{ items []*T }

var (
	input   = bufio.NewReader(os.Stdin)
	list    *node
	buffers [][]byte
	spike   [][]byte
	edges   []any
	pairs   shelf[[2]string]
	never   = make(chan int)
)

func filled(size int) []byte {
	buffer := make([]byte, size) // line: filled
	for i := 0; i < size; i += 512 {
		buffer[i] = 1
	}
	return buffer
}

//go:noinline
func keepBuffers() {
	for i := 0; i < 6000; i++ {
		buffers = append(buffers, filled(4096+i%3*2048)) // line: keepBuffers
	}
	buffers = append(buffers, filled(8<<20))
}

// keepEdges keeps the sizes around the largest small one, with pointers and without.
//
//go:noinline
func keepEdges() {
	for i := 0; i < 200; i++ {
		words := 4095 + i%3
		numbers, pointers := make([]int, words), make([]*node, words)
		for k := range numbers {
			numbers[k], pointers[k] = k, list
		}
		edges = append(edges, numbers, pointers)
	}
}

//go:noinline
func keepList() {
	for i := 0; i < 300000; i++ {
		list = &node{list, strings.Repeat("x", 8+i%60)}
	}
}

//go:noinline
func (s *shelf[T]) stock(count int, item T) {
	for i := 0; i < count; i++ {
		s.items = append(s.items, new(T))
		*s.items[i] = item
	}
}

//go:noinline
func dropSpike() {
	for i := 0; i < 2000; i++ {
		spike = append(spike, filled(16384))
	}
	spike = nil
}

//go:noinline
func waitDeep(depth int, started *sync.WaitGroup) int {
	var room [1000]byte
	if depth == 0 {
		started.Done()
		return <-never // line: waitDeep
	}
	room[depth] = 1
	return waitDeep(depth-1, started) + int(room[depth/2])
}

func startWaiter(depth int, started *sync.WaitGroup) {
	started.Add(1)
	go waitDeep(depth, started) // line: startWaiter
}

//go:noinline
func startIdlers(started *sync.WaitGroup) {
	for i := 0; i < 300; i++ {
		started.Add(1)
		go waitDeep(0, started) // line: startIdlers
	}
}

func main() {
	var started sync.WaitGroup
	var stats runtime.MemStats

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	go http.Serve(listener, nil)
	fmt.Println("ready")
	input.ReadString('\n')
	debug.SetGCPercent(-1)
	keepBuffers()
	keepList()
	keepEdges()
	pairs.stock(200000, [2]string{"a", "b"})
	for i := 0; i < 1000; i++ {
		startWaiter(5, &started)
	}
	startIdlers(&started)
	started.Wait()
	dropSpike()
	json.Marshal(stats)
	runtime.GC()
	// Making the text may itself make the runtime's tables grow.
	var text string
	for before := uint64(0); before == 0 || before != stats.Sys; runtime.ReadMemStats(&stats) {
		runtime.ReadMemStats(&stats)
		before = stats.Sys
		figures, _ := json.Marshal(stats)
		text = fmt.Sprintf("%s %s\n", listener.Addr(), figures)
		time.Sleep(10 * time.Millisecond)
	}
	os.Stdout.WriteString(text)
	for len(os.Args) > 1 {
		dropSpike()
		runtime.GC()
	}
	input.ReadString('\n')
}
