package testbroker

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"

	"github.com/nats-io/nats-server/v2/server"
)

// BinaryVariable names the environment variable that selects a nats-server binary in place of the embedded server.
const BinaryVariable = "NATSCONTRACT_TEST_SERVER"

// Server is one nats-server. It keeps its port and its store across restarts.
type Server struct {
	Name string

	port       int
	config     string
	configFile string
	// embedded overrides BinaryVariable.
	embedded bool

	mu   sync.Mutex
	stop func(os.Signal) // nil while stopped
}

// URL is the address that clients connect to.
func (s *Server) URL() string { return "nats://" + loopback(s.port) }

// Running reports whether the server has been started and not stopped since.
func (s *Server) Running() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stop != nil
}

// Start starts a stopped server and returns once it accepts clients.
func (s *Server) Start() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stop != nil {
		return nil
	}
	err := os.WriteFile(s.configFile, []byte(s.config), 0o600)
	if err != nil {
		return err
	}
	awaitRelease(s.port)
	if binary := os.Getenv(BinaryVariable); binary != "" && !s.embedded {
		s.stop, err = runBinary(binary, s.configFile)
	} else {
		s.stop, err = runEmbedded(s.configFile)
	}
	if err != nil {
		return fmt.Errorf("starting %s: %w", s.Name, err)
	}
	return nil
}

// Stop shuts the server down cleanly and waits for it to end.
func (s *Server) Stop() { s.end(os.Interrupt) }

// Kill ends a server that runs as a process of its own without warning. An embedded one can only be stopped.
func (s *Server) Kill() { s.end(os.Kill) }

func (s *Server) end(signal os.Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stop != nil {
		s.stop(signal)
		s.stop = nil
	}
}

// Restart stops every server, starts them again on the same stores and ports, and waits for JetStream.
func (b *Broker) Restart() error {
	for _, s := range b.Servers {
		s.Stop()
	}
	for _, s := range b.Servers {
		if err := s.Start(); err != nil {
			return err
		}
	}
	return b.WaitReady()
}

func runEmbedded(configFile string) (stop func(os.Signal), err error) {
	options, err := server.ProcessConfigFile(configFile)
	if err != nil {
		return nil, err
	}
	options.NoSigs = true
	embedded, err := server.NewServer(options)
	if err != nil {
		return nil, err
	}
	log := fatalLog{failed: make(chan error, 1)}
	embedded.SetLogger(log, false, false)
	embedded.Start()
	stop = func(os.Signal) {
		embedded.Shutdown()
		embedded.WaitForShutdown()
	}
	// Start has returned, so the server listens or has given up.
	select {
	case err := <-log.failed:
		stop(os.Interrupt)
		return nil, err
	default:
		return stop, nil
	}
}

// fatalLog keeps the reason why an embedded server gave up, and drops the rest.
type fatalLog struct{ failed chan error }

func (fatalLog) Noticef(string, ...any) {}
func (fatalLog) Warnf(string, ...any)   {}
func (fatalLog) Errorf(string, ...any)  {}
func (fatalLog) Debugf(string, ...any)  {}
func (fatalLog) Tracef(string, ...any)  {}

func (l fatalLog) Fatalf(format string, args ...any) {
	select {
	case l.failed <- fmt.Errorf(format, args...):
	default:
	}
}

func runBinary(binary, configFile string) (stop func(os.Signal), err error) {
	cmd := exec.Command(binary, "--config", configFile)
	log, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	var seen strings.Builder
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if strings.Contains(lines.Text(), "Server is ready") {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return func(signal os.Signal) {
				if cmd.Process.Signal(signal) != nil {
					_ = cmd.Process.Kill()
				}
				_ = cmd.Wait()
			}, nil
		}
		seen.WriteString(lines.Text() + "\n")
	}
	return nil, errors.Join(cmd.Wait(), fmt.Errorf("%s ended before it was ready:\n%s", binary, seen.String()))
}
