package tfcli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Process is a running command. Call Wait exactly once.
type Process struct {
	cmd            *exec.Cmd
	started        time.Time
	stdout, stderr bytes.Buffer
	stopMeasuring  func() Memory
}

// StartProgram starts a program in the workspace. When ctx ends, it is killed with its providers.
func (w *Workspace) StartProgram(ctx context.Context, program string, args ...string) (*Process, error) {
	p := &Process{cmd: exec.CommandContext(ctx, program, args...), stopMeasuring: func() Memory { return Memory{} }}
	p.cmd.Dir, p.cmd.Env = w.Dir, w.Environ()
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	// In a process group of their own, the CLI and its providers can be killed together.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p.cmd.Cancel = p.Kill
	p.started = time.Now()
	if err := p.cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting %s: %w", program, err)
	}
	if w.MeasureMemory {
		p.stopMeasuring = measureMemory(p.cmd.Process.Pid, cmp.Or(w.SamplePeriod, 2*time.Millisecond))
	}
	return p, nil
}

// Wait waits for the command to end. An exit code other than zero is part of the result, not an error.
func (p *Process) Wait() (Result, error) {
	err := p.cmd.Wait()
	wall := time.Since(p.started)
	memory := p.stopMeasuring()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		return Result{}, fmt.Errorf("running %s: %w", p.cmd, err)
	}
	state := p.cmd.ProcessState
	return Result{
		Command:  strings.Join(append([]string{filepath.Base(p.cmd.Path)}, p.cmd.Args[1:]...), " "),
		ExitCode: state.ExitCode(),
		Stdout:   p.stdout.String(),
		Stderr:   p.stderr.String(),
		Wall:     wall,
		CPU:      state.UserTime() + state.SystemTime(),
		Memory:   memory,
	}, nil
}

// Kill ends the CLI and its providers at once, as the loss of a CI runner does.
func (p *Process) Kill() error {
	return kill(-p.cmd.Process.Pid)
}

// Interrupt signals the CLI and its providers, as Ctrl-C in a terminal does.
func (p *Process) Interrupt() error {
	return syscall.Kill(-p.cmd.Process.Pid, syscall.SIGINT)
}

// KillProvider ends the providers that the CLI is running and leaves the CLI to notice.
// It fails when none is running.
func (p *Process) KillProvider() error {
	providers := children(p.cmd.Process.Pid)
	if len(providers) == 0 {
		return errors.New("no provider is running")
	}
	var errs []error
	for _, pid := range providers {
		if err := kill(pid); !errors.Is(err, os.ErrProcessDone) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func kill(pid int) error {
	err := syscall.Kill(pid, syscall.SIGKILL)
	if errors.Is(err, syscall.ESRCH) {
		return os.ErrProcessDone
	}
	return err
}
