package bench

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/lota-operator/lota/test/lab"
)

// tree returns a process and all that descend from it.
func tree(pid string) []string {
	pids := []string{pid}
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list) // it may have just exited
		for _, child := range strings.Fields(string(children)) {
			pids = append(pids, tree(child)...)
		}
	}
	return pids
}

func operatorPID(s *lab.Scenario) string { return strconv.Itoa(s.Operator.PID()) }

// treeCPU returns the CPU time of the operator and of all its descendants, those that have ended included.
func treeCPU(s *lab.Scenario) (total time.Duration) {
	const tick = 10 * time.Millisecond
	for _, pid := range tree(operatorPID(s)) {
		stat, _ := os.ReadFile("/proc/" + pid + "/stat")
		if fields := strings.Fields(string(stat[strings.LastIndex(string(stat), ")")+1:])); len(fields) > 14 {
			for _, field := range fields[11:15] { // user and system time: its own, and its children's
				n, _ := strconv.Atoi(field)
				total += time.Duration(n) * tick
			}
		}
	}
	return total
}

var memoryLine = regexp.MustCompile(`(VmHWM|VmRSS):\s+([0-9]+) kB`)

// memoryOf sums, in MiB, the peak (VmHWM) or the present (VmRSS) resident size of some processes.
func memoryOf(field string, pids ...string) (total float64) {
	for _, pid := range pids {
		status, _ := os.ReadFile("/proc/" + pid + "/status")
		for _, match := range memoryLine.FindAllStringSubmatch(string(status), -1) {
			if kib, _ := strconv.ParseFloat(match[2], 64); match[1] == field {
				total += kib / 1024
			}
		}
	}
	return total
}

// treePeak returns the sum of the peaks of the operator and its living descendants. That
// is an upper bound: it counts a page that several share once for each, as with the CLI's code.
func treePeak(s *lab.Scenario) float64 { return memoryOf("VmHWM", tree(operatorPID(s))...) }

var proportionalLine = regexp.MustCompile(`\nPss:\s+([0-9]+) kB`)

// footprint returns the MiB that the operator and its descendants have now. A page that several share, as of a provider's code, counts once.
func footprint(s *lab.Scenario) (total float64) {
	for _, pid := range tree(operatorPID(s)) {
		rollup, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup") // it may have just exited
		if match := proportionalLine.FindSubmatch(rollup); match != nil {
			kib, _ := strconv.ParseFloat(string(match[1]), 64)
			total += kib / 1024
		}
	}
	return total
}

// sample calls look at intervals. What that writes may be read once stop has returned.
func sample(every time.Duration, look func()) (stop func()) {
	done, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		for {
			select {
			case <-done:
				return
			case <-time.After(every):
				look()
			}
		}
	}()
	return func() {
		close(done)
		<-ended
	}
}
