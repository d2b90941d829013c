package lab

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Delay is how long a packet spends in one site's cable. A round trip between
// two sites takes four times as long.
const Delay = 10 * time.Millisecond

const (
	// cableFrames is how many frames a cable holds in each direction: a burst of
	// probes from every socket, several times over.
	cableFrames = 4096
	// frameRoom holds an Ethernet frame and the header that openTap asks for.
	frameRoom = 2048
)

// wear is what a cable does to frames beyond its Delay.
type wear struct {
	delay time.Duration
	loss  float64
}

// Degrade makes the site's cable slower by a delay, and lose a share of the frames, in each direction.
func (s *Site) Degrade(delay time.Duration, loss float64) { s.wear.Store(&wear{delay, loss}) }

// cable joins two interfaces of the namespace, with a delay. It does the work
// of netem, which some kernels lack, and needs no access to /dev/net/tun.
func (n *namespace) cable(left, right string, worn *atomic.Pointer[wear]) {
	n.t.Helper()
	a, b := n.openTap(left), n.openTap(right)
	var carriers sync.WaitGroup
	carriers.Go(func() { carry(a, b, worn, 1) })
	carriers.Go(func() { carry(b, a, worn, 2) })
	n.t.Cleanup(func() {
		a.Close()
		b.Close()
		carriers.Wait()
	})
}

// openTap returns a file that reads and writes an interface's frames.
func (n *namespace) openTap(name string) (tap *os.File) {
	n.t.Helper()
	n.must(func() error {
		device, err := net.InterfaceByName(name)
		if err != nil {
			return err
		}
		fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return os.NewSyscallError("socket", err)
		}
		tap = os.NewFile(uintptr(fd), name)
		everything := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
		return errors.Join(
			// A veth leaves checksums unfinished. This header passes that on.
			unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_VNET_HDR, 1),
			unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, cableFrames*frameRoom),
			unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: everything, Ifindex: device.Index}))
	})
	return tap
}

// carry moves frames, in order, until from is closed.
func carry(from, to *os.File, worn *atomic.Pointer[wear], seed uint64) {
	type frame struct {
		due  time.Time
		data []byte
	}
	flight := make(chan frame, cableFrames)
	go func() {
		defer close(flight)
		buf := make([]byte, frameRoom)
		for random := rand.New(rand.NewPCG(1, seed)); ; {
			size, err := from.Read(buf)
			if err != nil && !errors.Is(err, syscall.ENETDOWN) {
				return
			}
			if w := worn.Load(); err == nil && random.Float64() >= w.loss {
				flight <- frame{time.Now().Add(Delay + w.delay), bytes.Clone(buf[:size])}
			}
		}
	}()
	for f := range flight {
		time.Sleep(time.Until(f.due))
		_, _ = to.Write(f.data) // a frame that the far end refuses is lost
	}
}
