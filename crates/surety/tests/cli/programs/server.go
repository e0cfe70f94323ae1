// A web server that answers /N with N bytes, and ends at /quit.
package main

import (
	"log"
	"net/http"
	"os"
	"strconv"
)

func main() {
	http.HandleFunc("/quit", func(http.ResponseWriter, *http.Request) { os.Exit(0) })
	http.HandleFunc("/", func(reply http.ResponseWriter, request *http.Request) {
		size, _ := strconv.Atoi(request.URL.Path[1:])
		_, _ = reply.Write(make([]byte, size))
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], nil))
}
