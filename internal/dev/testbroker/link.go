package testbroker

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// link is one client's connection through a Tap.
type link struct {
	tap            *Tap
	client, server net.Conn
	closed         atomic.Bool
	awaited        sync.Map // reply subject to awaitedReply
}

type awaitedReply struct {
	request Publish
	trigger trigger
}

func (t *Tap) serve(client net.Conn) {
	server, err := net.Dial("tcp", t.target)
	if err != nil {
		_ = client.Close()
		return
	}
	l := &link{tap: t, client: client, server: server}
	t.mu.Lock()
	t.links[l] = struct{}{}
	t.connections++
	t.mu.Unlock()

	go l.relay(server, client, l.fromServer)
	l.relay(client, server, l.fromClient)

	t.mu.Lock()
	delete(t.links, l)
	t.mu.Unlock()
}

func (l *link) close() {
	l.closed.Store(true)
	_ = l.client.Close()
	_ = l.server.Close()
}

func (l *link) fromClient(f *frame) (forward bool) {
	p := Publish{Subject: f.words[1], Header: string(f.header), Data: f.payload}
	if len(f.words) == 3 {
		p.Reply = f.words[2]
	}
	if tr, ok := l.tap.take(p, false); ok {
		if _, forward := tr.act(p, f.payload); !forward {
			return false
		}
	}
	if l.closed.Load() {
		return false
	}
	if tr, ok := l.tap.take(p, true); ok {
		l.awaited.Store(p.Reply, awaitedReply{p, tr})
	}
	l.tap.mu.Lock()
	defer l.tap.mu.Unlock()
	l.tap.published = append(l.tap.published, p)
	return true
}

func (l *link) fromServer(f *frame) (forward bool) {
	value, _ := l.awaited.LoadAndDelete(f.words[1])
	awaited, ok := value.(awaitedReply)
	if !ok {
		return true
	}
	if fault := awaited.trigger.fault; fault != "" {
		return fault.spoil(awaited.request, f)
	}
	f.payload, forward = awaited.trigger.act(awaited.request, f.payload)
	return forward
}

// relay copies one direction. Frames wait out the delay in a queue, so that many are under way at once.
func (l *link) relay(from, to net.Conn, inspect func(*frame) bool) {
	type parcel struct {
		due  time.Time
		data []byte
	}
	queue := make(chan parcel, 1<<12)
	defer close(queue)
	go func() {
		defer l.close()
		for p := range queue {
			time.Sleep(time.Until(p.due))
			if _, err := to.Write(p.data); err != nil {
				l.close()
			}
		}
	}()
	for reader := bufio.NewReaderSize(from, 1<<16); ; {
		f, err := readFrame(reader)
		if err != nil {
			return
		}
		if f.words == nil || inspect(&f) {
			queue <- parcel{time.Now().Add(time.Duration(l.tap.delay.Load())), f.encode()}
		}
	}
}

// frame is one protocol operation. One that carries a message is taken apart; any other stays a line.
type frame struct {
	line            []byte
	words           []string // the operation and its arguments, less the sizes
	header, payload []byte
}

func readFrame(r *bufio.Reader) (frame, error) {
	line, err := r.ReadBytes('\n')
	if err != nil {
		return frame{}, err
	}
	var sizes int
	switch operation, _, _ := bytes.Cut(line, []byte(" ")); string(operation) {
	case "PUB", "MSG":
		sizes = 1
	case "HPUB", "HMSG":
		sizes = 2
	default:
		return frame{line: line}, nil
	}
	words := strings.Fields(string(line))
	total, err := strconv.Atoi(words[len(words)-1])
	if err != nil {
		return frame{}, err
	}
	headerSize := 0
	if sizes == 2 {
		if headerSize, err = strconv.Atoi(words[len(words)-2]); err != nil {
			return frame{}, err
		}
	}
	body := make([]byte, total+len("\r\n"))
	if _, err := io.ReadFull(r, body); err != nil {
		return frame{}, err
	}
	return frame{words: words[:len(words)-sizes], header: body[:headerSize], payload: body[headerSize:total]}, nil
}

func (f *frame) encode() []byte {
	if f.words == nil {
		return f.line
	}
	line := strings.Join(f.words, " ")
	if line[0] == 'H' {
		line += " " + strconv.Itoa(len(f.header))
	}
	line += " " + strconv.Itoa(len(f.header)+len(f.payload)) + "\r\n"
	return slices.Concat([]byte(line), f.header, f.payload, []byte("\r\n"))
}
