// Writes Go's own CPU and heap profiles, in which mix is inlined into spin.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
)

var kept [][]byte

func mix(x uint64) uint64 { return (x ^ x>>7) * 0x9E3779B97F4A7C15 / (x | 1) }

//go:noinline
func spin() {
	var usage syscall.Rusage
	for x := uint64(1); usage.Utime.Nano() < 300e6; syscall.Getrusage(syscall.RUSAGE_SELF, &usage) {
		for i := uint64(0); i < 1e6; i++ {
			x = mix(x + i)
		}
		kept = append(kept, make([]byte, 1<<20+x%2))
	}
}

func main() {
	cpu, _ := os.Create("cpu.pb.gz")
	pprof.StartCPUProfile(cpu)
	spin()
	pprof.StopCPUProfile()
	runtime.GC()
	heap, _ := os.Create("heap.pb.gz")
	pprof.WriteHeapProfile(heap)
}
