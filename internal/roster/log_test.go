package roster

import (
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/tandem/tandem/internal/wire"
)

// cluster joins logs by a network that takes one tick.
type cluster struct {
	t      testing.TB
	now    time.Duration
	logs   map[wire.ID]*Log
	down   map[wire.ID]bool
	doubt  bool // of all, in every tick
	flight []envelope
	sent   []envelope
}

type envelope struct {
	from, to wire.ID
	message  []byte
}

func (c *cluster) config(self wire.ID) Config {
	return Config{Self: self, Changed: func(*Roster) {}, Send: func(to wire.ID, message []byte) {
		c.flight = append(c.flight, envelope{self, to, message})
	}}
}

func newCluster(t testing.TB) *cluster {
	c := &cluster{t: t, logs: map[wire.ID]*Log{}, down: map[wire.ID]bool{}}
	var err error
	if c.logs[1], err = Found(c.config(1), lobby()); err != nil {
		t.Fatal(err)
	}
	for id := wire.ID(2); id <= 3; id++ {
		c.commit(1, join(id, byte(id)))
		snapshot, _ := c.logs[1].Snapshot()
		if c.logs[id], err = Restore(c.config(id), snapshot); err != nil {
			t.Fatal(err)
		}
		c.run(20, false)
	}
	return c
}

func (c *cluster) commit(leader wire.ID, command Command) {
	index, err := c.logs[leader].Propose(command)
	if c.run(3, false); err != nil || !c.logs[leader].Applied(index) {
		c.t.Fatalf("not applied; %v", err)
	}
}

// run lets ticks pass. With doubt, those who follow nobody that is up campaign.
func (c *cluster) run(ticks int, doubt bool) {
	since := c.now
	for range ticks {
		c.now += tickEvery
		arriving := c.flight
		c.flight, c.sent = nil, append(c.sent, arriving...)
		for _, e := range arriving {
			if l := c.logs[e.to]; l != nil && !c.down[e.from] && !c.down[e.to] {
				if err := l.Receive(c.now, e.from, e.message, doubt || c.doubt); err != nil && !errors.Is(err, ErrContested) {
					c.t.Fatal(err)
				}
			}
		}
		for id := wire.ID(1); c.logs[id] != nil; id++ {
			l := c.logs[id]
			if l.Tick(c.now); doubt && !c.down[id] && (c.down[l.Leader()] || l.Leader() == wire.Node) {
				l.Campaign(c.now, since, 6*tickEvery, func(wire.ID) bool { return false })
			}
		}
	}
}

func TestIdleLogSendsNothing(t *testing.T) {
	c := newCluster(t)
	c.sent = nil
	if c.run(100, false); len(c.sent) > 0 || !c.logs[2].Votes(3) {
		t.Errorf("%d messages; voters %v", len(c.sent), c.logs[2].voters)
	}
}

func TestFirstHeirSucceedsAndTheOldLeaderFindsOut(t *testing.T) {
	c := newCluster(t)
	c.commit(1, Command{Successors: []wire.ID{3, 2}})
	c.run(2, false)
	c.down[1] = true
	if c.run(8, true); !c.logs[3].Leads() {
		t.Fatalf("member 2 follows %d", c.logs[2].Leader())
	}
	c.down[1] = false
	if c.run(4, true); c.logs[1].Leader() != 3 {
		t.Errorf("the old leader follows %d", c.logs[1].Leader())
	}
}

func TestTwoWhoAlwaysStandTogetherStillElectOne(t *testing.T) {
	c := newCluster(t)
	c.down[1] = true
	const turn = 6 * tickEvery
	since := map[wire.ID]time.Duration{2: c.now, 3: c.now - turn}
	for range 40 {
		c.doubt = true
		c.run(1, false)
		for id := wire.ID(2); id <= 3; id++ {
			if l := c.logs[id]; l.Leader() <= 1 {
				l.Campaign(c.now, since[id], turn, func(id wire.ID) bool { return id == 1 })
			}
		}
	}
	if !c.logs[2].Leads() && !c.logs[3].Leads() {
		t.Errorf("no leader by term %d", c.logs[2].Term())
	}
}

func TestAHandOverOutlastsLostVotes(t *testing.T) {
	c := newCluster(t)
	c.logs[1].HandOver(2)
	c.run(1, false)
	c.flight = nil
	if c.run(6, false); !c.logs[2].Leads() {
		t.Errorf("member 3 follows %d", c.logs[3].Leader())
	}
}

func TestOneDoubterDeposesNobody(t *testing.T) {
	c := newCluster(t)
	term := c.logs[1].Term()
	for range 20 {
		c.logs[2].Campaign(c.now, 0, 4*tickEvery, func(wire.ID) bool { return false })
		c.run(1, false)
	}
	if c.run(4, false); c.logs[2].Term() != term || c.logs[2].Leader() != 1 {
		t.Errorf("term %d under %d", c.logs[2].Term(), c.logs[2].Leader())
	}
}

func TestMemberFarBehindGetsASnapshot(t *testing.T) {
	c := newCluster(t)
	c.down[3] = true
	for i := range 3 * keepEntries {
		c.commit(1, Command{Rekey: &Key{Seed: slices.Repeat([]byte{byte(i)}, 32)}})
	}
	c.down[3] = false
	c.run(10, false)
	if first, _ := c.logs[1].storage.FirstIndex(); first < keepEntries || !reflect.DeepEqual(c.logs[3].Roster().Key, c.logs[1].Roster().Key) {
		t.Errorf("the log begins at %d; keys %x and %x", first, c.logs[3].Roster().Key, c.logs[1].Roster().Key)
	}
}

func TestALeaderCannotFillOurMemory(t *testing.T) {
	c := newCluster(t)
	l := c.logs[2]
	appendOne := func(size int) error {
		last, term := l.lastIndex(), l.Term()
		return l.Receive(c.now, 1, c.logs[1].encode(&pb.Message{
			Type: pb.MsgApp.Enum(), From: new(uint64(1)), To: new(uint64(2)), Term: &term, LogTerm: &term, Index: &last,
			Entries: []*pb.Entry{{Term: &term, Index: new(last + 1), Data: make([]byte, size)}},
		}), false)
	}
	if appendOne(maxEntry+1) == nil {
		t.Error("took a huge entry")
	}
	for range 2 * maxPending {
		_ = appendOne(maxEntry)
	}
	if pending := l.lastIndex() - l.applied; pending != maxPending {
		t.Errorf("%d entries are pending", pending)
	}
}

func FuzzReceive(f *testing.F) {
	c := newCluster(f)
	c.down[1] = true
	c.run(8, true)
	for _, e := range c.sent {
		f.Add(uint8(e.from), uint8(e.to), e.message)
	}
	snapshot, _ := c.logs[1].Snapshot()
	f.Add(uint8(1), uint8(2), snapshot)
	f.Fuzz(func(t *testing.T, from, to uint8, message []byte) {
		c := newCluster(t)
		l := c.logs[wire.ID(1+(to+2)%3)]
		_ = l.Receive(c.now, wire.ID(from), message, true)
		if restored, err := Restore(c.config(2), message); err == nil {
			l = restored
		}
		if l.Tick(time.Hour); l.Roster().validate() != nil {
			t.Errorf("%+v", l.Roster())
		}
	})
}
