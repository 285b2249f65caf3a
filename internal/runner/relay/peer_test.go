package relay

import (
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

func TestOnlyASupervisorsDescendantsAreAdmitted(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	other := exec.CommandContext(t.Context(), "sleep", "600")
	other.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(other.Start())
	t.Cleanup(func() { _ = other.Wait() })

	t.Chdir(t.TempDir()) // a socket's path must be short
	address := &net.UnixAddr{Net: "unix", Name: socketName(0)}
	listener, err := net.ListenUnix("unix", address)
	must(err)
	defer func() { must(listener.Close()) }()
	client, err := net.DialUnix("unix", nil, address)
	must(err)
	defer func() { must(client.Close()) }()
	conn, err := listener.AcceptUnix()
	must(err)
	defer func() { must(conn.Close()) }()

	// Any process can join the group of another in its session.
	own := syscall.Getpgrp()
	must(syscall.Setpgid(0, other.Process.Pid))
	stranger := doorkeeper{listener, other.Process.Pid}.admits(conn)
	must(syscall.Setpgid(0, own))
	if descendant := (doorkeeper{listener, os.Getppid()}).admits(conn); stranger || !descendant {
		t.Errorf("whether a stranger in its group is admitted is %t, and a descendant %t", stranger, descendant)
	}
}
