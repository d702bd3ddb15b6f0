package testbroker

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"syscall"
	"time"
)

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

// reservations keeps the sockets of reserve from being collected.
var reservations sync.Map

// reserve holds the UDP port of the same number until the process ends. That keeps the number from every other
// test, in this process or another, while its server has not started yet or is down.
func reserve(port int) bool {
	socket, err := net.ListenPacket("udp", loopback(port))
	if err == nil {
		reservations.Store(port, socket)
	}
	return err == nil
}

// bindable reports whether a listener could take the port. It does not listen itself: a process that another test
// is starting holds a copy of every socket for a moment, and a copy of a listener would keep the port taken.
func bindable(port int) bool {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return false
	}
	defer func() { _ = syscall.Close(socket) }()
	syscall.CloseOnExec(socket)
	return syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1) == nil &&
		syscall.Bind(socket, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}) == nil
}

// awaitRelease waits until no starting process holds a copy of a stopped server's listener.
func awaitRelease(port int) {
	for deadline := time.Now().Add(2 * time.Second); !bindable(port) && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}

// freePorts picks below the kernel's ephemeral range, where no outgoing connection can take a stopped server's port.
func freePorts(count int) ([]int, error) {
	const lowest, span, attempts = 10000, 22000, 1000
	var ports []int
	for range attempts {
		port := lowest + rand.IntN(span)
		if !reserve(port) || !bindable(port) {
			continue
		}
		if ports = append(ports, port); len(ports) == count {
			return ports, nil
		}
	}
	return nil, errors.New("no free port on loopback")
}

// FreePort returns an unused loopback port, for a listener that a test configures itself.
func FreePort() (int, error) {
	ports, err := freePorts(1)
	if err != nil {
		return 0, err
	}
	return ports[0], nil
}
