package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/pion/stun/v2"
)

// Credentials would cost coturn nothing a packet, so it has none.
const coturnSettings = `listening-ip=127.0.0.1
relay-ip=127.0.0.1
listening-port=%d
relay-threads=1
allow-loopback-peers
no-auth
no-cli
no-tcp
no-tls
no-dtls
no-tcp-relay
no-rfc5780
log-file=stdout
pidfile=%[2]s/pid
userdb=%[2]s/db
`

func findCoturn() (string, error) {
	cache, _ := os.UserCacheDir() // without one, nothing was unpacked
	for _, dir := range []string{"", filepath.Join(cache, "tandem", "lab", "usr", "bin")} {
		if path, err := exec.LookPath(filepath.Join(dir, "turnserver")); err == nil {
			return path, nil
		}
	}
	return "", errors.New("coturn's turnserver is not installed; on Debian, `bash .ci/lab-tools` unpacks it")
}

// freePort finds one by holding it for a moment, as coturn cannot choose its own.
func freePort() (uint16, error) {
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: loopbackIP.AsSlice()})
	if err != nil {
		return 0, err
	}
	addr, _ := conn.LocalAddr().(*net.UDPAddr)
	return uint16(addr.Port), conn.Close()
}

func startCoturn(c *relayProcess) error {
	program, err := findCoturn()
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "coturn")
	if err != nil {
		return err
	}
	c.onStop(func() { _ = os.RemoveAll(folder) })
	// The clients take their ports first, or one might take the port that was found free.
	for range relayClients {
		if _, err := c.newClient(); err != nil {
			return err
		}
	}
	port, err := freePort()
	if err != nil {
		return err
	}
	settings := filepath.Join(folder, "turnserver.conf")
	if err := os.WriteFile(settings, fmt.Appendf(nil, coturnSettings, port, folder), 0o600); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(folder, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	process := exec.Command(program, "-c", settings)
	process.Stdout, process.Stderr, process.SysProcAttr = log, log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := process.Start(); err != nil {
		return err
	}
	c.pid = process.Process.Pid
	c.onStop(func() { _, _ = process.Process.Kill(), process.Wait() })
	for i := 0; i < relayClients; i += 2 {
		if err := openChannel(port, c.clients[i], c.clients[i+1]); err != nil {
			said, _ := os.ReadFile(log.Name())
			return fmt.Errorf("opening a channel: %w; coturn said:\n%s", err, said)
		}
	}
	return nil
}

// openChannel gives only one of a pair an allocation. So coturn reads and writes each packet once,
// as the node does; between two allocations it would do so twice.
func openChannel(port uint16, owner, peer *relayClient) error {
	const udp = 17
	header := []byte{0x40, 0, 0, relayPayload} // ChannelData: the first channel, and the length
	owner.packet = append(header, relayBody...)
	peer.packet = relayBody
	owner.want = owner.packet
	peer.want = peer.packet
	if err := owner.connect(port); err != nil {
		return err
	}
	answer, err := askTURN(owner, stun.MethodAllocate, stun.RawAttribute{Type: stun.AttrRequestedTransport, Value: []byte{udp, 0, 0, 0}})
	if err != nil {
		return err
	}
	var relayed stun.XORMappedAddress
	if err := relayed.GetFromAs(answer, stun.AttrXORRelayedAddress); err != nil {
		return err
	}
	_, err = askTURN(owner, stun.MethodChannelBind, stun.RawAttribute{Type: stun.AttrChannelNumber, Value: []byte{0x40, 0, 0, 0}},
		peerAddress{IP: loopbackIP.AsSlice(), Port: int(peer.addr.Port())})
	return errors.Join(err, peer.connect(uint16(relayed.Port)))
}

type peerAddress stun.XORMappedAddress

func (a peerAddress) AddTo(m *stun.Message) error {
	return stun.XORMappedAddress(a).AddToAs(m, stun.AttrXORPeerAddress)
}

func askTURN(c *relayClient, method stun.Method, attributes ...stun.Setter) (*stun.Message, error) {
	request, err := stun.Build(append([]stun.Setter{stun.TransactionID, stun.NewType(method, stun.ClassRequest)}, attributes...)...)
	if err != nil {
		return nil, err
	}
	answer := new(stun.Message)
	err = c.ask(request.Raw, func(b []byte) bool {
		return stun.Decode(b, answer) == nil && answer.TransactionID == request.TransactionID
	})
	if err == nil && answer.Type.Class != stun.ClassSuccessResponse {
		var code stun.ErrorCodeAttribute
		_ = code.GetFrom(answer) // it only adds to the message
		err = fmt.Errorf("%v was refused: %v", method, code)
	}
	return answer, err
}
