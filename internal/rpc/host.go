package rpc

import (
	"cmp"

	"github.com/tandem/tandem/p2p"
)

// These are the calls that only the host may make.

type handOverParams struct {
	Peer *integer `json:"peer"`
}

func handOver(room *p2p.Room, p *handOverParams) error {
	if err := atLeast(0, "peer", p.Peer); err != nil {
		return err
	}
	const bestConnected integer = -1
	return room.HandOver(int(*cmp.Or(p.Peer, new(bestConnected))))
}

type removeParams struct {
	Peer *integer `json:"peer"`
	Text string   `json:"text"`
}

func remove(room *p2p.Room, p *removeParams) error {
	if p.Peer == nil {
		return missing("peer", "the number of the member to remove")
	}
	return room.Remove(int(*p.Peer), p.Text)
}

var errNoJoiner = missing("joiner", "the one from the knocked event")

type admitParams struct {
	Joiner *integer `json:"joiner"`
}

func admit(room *p2p.Room, p *admitParams) error {
	if p.Joiner == nil {
		return errNoJoiner
	}
	return room.Admit(int(*p.Joiner))
}

type refuseParams struct {
	admitParams
	Text string `json:"text"`
}

func refuseJoiner(room *p2p.Room, p *refuseParams) error {
	if p.Joiner == nil {
		return errNoJoiner
	}
	return room.Refuse(int(*p.Joiner), p.Text)
}

type setSettingsParams struct {
	Settings *string `json:"settings"`
}

func setSettings(room *p2p.Room, p *setSettingsParams) error {
	if p.Settings == nil {
		return missing("settings", `them in base64, or "" for none`)
	}
	settings, err := unbase64(`"settings"`, *p.Settings)
	if err != nil {
		return err
	}
	return room.SetSettings(settings)
}
