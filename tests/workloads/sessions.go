// Usage: sessions REQUESTS [LEAK_PERIOD]. A service with 300,000 sessions, which for each line of
// input decodes and answers so many requests, flat out. It forgets one in LEAK_PERIOD in a list.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
)

const sessionCount = 300000

type session struct {
	User  string
	Roles []string
	Cart  map[string]int `json:",omitempty"`
}

type audit struct {
	earlier *audit
	request [232]byte
}

var (
	sessions = map[int]*session{}
	audits   *audit
)

func decode(request int) *session {
	fresh := new(session)
	text := fmt.Sprintf(`{"User": "user-%d", "Roles": ["reader", "writer-%d"]}`, request, request%7)
	if err := json.Unmarshal([]byte(text), fresh); err != nil {
		panic(err)
	}
	return fresh
}

//go:noinline
func remember(answer []byte) {
	audits = &audit{earlier: audits} // line: remember
	copy(audits.request[:], answer)
}

func serve(request, leakPeriod int) {
	current := decode(request)
	answer, _ := json.Marshal(session{current.User, current.Roles, map[string]int{"item": request}})
	if request%16 == 0 {
		sessions[request/16%sessionCount] = current
	}
	if leakPeriod > 0 && request%leakPeriod == 0 {
		remember(answer)
	}
}

func main() {
	requests, _ := strconv.Atoi(os.Args[1])
	leakPeriod, _ := strconv.Atoi(append(os.Args, "0")[2])
	for i := 0; i < sessionCount; i++ {
		sessions[i] = decode(1000000 + i)
	}
	fmt.Println("ready")
	for input, request := bufio.NewScanner(os.Stdin), 0; input.Scan(); fmt.Println("done") {
		for end := request + requests; request < end; request++ {
			serve(request, leakPeriod)
		}
	}
}
