// Usage: leaky SECONDS garbage|pooled. Leaks 1 MiB a second while it churns, with the checkpoints
// of workload.h. The churn either makes garbage for the collector or reuses pooled buffers.
package main

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"
)

const blockSize = 4096

var (
	input  = bufio.NewReader(os.Stdin)
	kept   [][]byte
	recent [256][]byte
	pool   = sync.Pool{New: func() any { return new([2048]byte) }}
)

func checkpoint(name string) {
	fmt.Println(name)
	input.ReadString('\n')
}

//go:noinline
func leak() {
	block := make([]byte, blockSize)
	for i := range block {
		block[i] = 1
	}
	kept = append(kept, block)
}

//go:noinline
func churn(round int, pooled bool) {
	if pooled {
		buffer := pool.Get().(*[2048]byte)
		buffer[round%len(buffer)]++
		pool.Put(buffer)
		return
	}
	block := make([]byte, 16+round*7919%2000)
	block[0] = 1
	recent[round%len(recent)] = block
}

func main() {
	seconds, _ := strconv.Atoi(os.Args[1])
	pooled := os.Args[2] == "pooled"
	checkpoint("ready")
	start := time.Now()
	for leaked, round := 0, 0; leaked < seconds<<20; leaked += blockSize {
		leak()
		for time.Since(start) < time.Duration(leaked)*time.Second>>20 {
			churn(round, pooled)
			round++
		}
	}
	checkpoint("done")
}
