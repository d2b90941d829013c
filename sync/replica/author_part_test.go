package replica

import (
	"errors"
	"testing"

	"github.com/tandem/tandem/sync/replica/internal/codec"
)

func testAuthor() (*author, *link) {
	b, l := testBasics()
	ob := &outbox{relevance: relevance{basics: b}}
	ob.open(l)
	return &author{
		basics: b, outbox: ob, definer: &definer{basics: b, outbox: ob},
		tokens: &tokens{basics: b, outbox: ob}, rewinder: &rewinder{basics: b, outbox: ob},
	}, l
}

func spawnPoint(t *testing.T, au *author, s Spawn, relative *entity) *entity {
	t.Helper()
	e, err := au.spawn(s, relative)
	if err != nil {
		t.Fatal(err)
	}
	want(t, "the error of the first value", au.setPart(e, 0, pointAt(0), codec.Every), nil)
	return e
}

func TestAuthorMarksOnlyAValueThatHasChanged(t *testing.T) {
	au, _ := testAuthor()
	e := spawnPoint(t, au, Spawn{}, nil)
	au.outbox.record()
	for _, c := range []struct{ x, touched int32 }{{0, 0}, {5, 1}} {
		want(t, "the error", au.setPart(e, 0, pointAt(c.x), codec.Every), nil)
		want(t, "entities to send", len(au.outbox.touched), int(c.touched))
		want(t, "the value", xOf(e.value), c.x)
	}
}

func TestAuthorDespawnsChildrenAndSparesOtherMembers(t *testing.T) {
	au, _ := testAuthor()
	parent := spawnPoint(t, au, Spawn{}, nil)
	child := spawnPoint(t, au, Spawn{Parent: parent.id}, parent)
	member := spawnPoint(t, au, Spawn{With: parent.id}, parent)
	_, err := au.spawn(Spawn{Parent: parent.id, Settings: Settings{Priority: 2}}, parent)
	want(t, "that a child may have no settings", errors.Is(err, ErrInvalid), true)

	au.despawn(parent, viewEnded)
	want(t, "the child", au.store.byID[child.id], nil)
	want(t, "the other member", au.store.byID[member.id], member)
	au.despawn(member, viewEnded)
	want(t, "groups that are left", len(au.store.groups), 0)
}

func TestSingletonsTakeAFormerHostsLastValueUnlessWeHaveSetOne(t *testing.T) {
	for ours, merged := range map[int32]int32{1: 2, 7: 7} {
		au, l := testAuthor()
		sg := &singletons{basics: au.basics, outbox: au.outbox, author: au}
		old := addPoint(au.basics, 1, 1)
		old.singleton, old.from = true, &stream{link: l}
		sg.peers.setHost(1)
		sg.consider(old, l)
		_, err := sg.singleton()
		want(t, "that a guest may not set them", errors.Is(err, ErrNotOwner), true)

		sg.peers.setHost(0)
		sg.hostChanged(1)
		want(t, "the value that we take over", xOf(sg.single.value), 1)
		want(t, "that we wait for the former host", sg.succession.waits(), true)
		assign(&sg.single.value, pointAt(ours))
		assign(&old.value, pointAt(2))
		sg.mergeFormerHost(old)
		want(t, "the value once its last has come", xOf(sg.single.value), merged)
		want(t, "that we wait then", sg.succession.waits(), false)
	}
}
