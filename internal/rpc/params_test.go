package rpc

import (
	"reflect"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
)

func TestBadParametersAreNamed(t *testing.T) {
	c := start(t)
	for _, bad := range []struct {
		method, params string
		why            reason
		words          string
	}{
		{"host", `"game":""`, invalidParams, `"game" is missing`},
		{"host", `"players":null`, invalidParams, `"players" is missing`},
		{"host", `"playres":2`, invalidParams, `unknown parameter "playres"; host takes players, game, local_seats, name,`},
		{"host", `"players":"2"`, invalidParams, `"players": expected a whole number, got "2"`},
		{"host", `"tick_rate":59.94`, invalidParams, `"tick_rate": expected a whole number`},
		{"host", `"timeout_ms":1e18`, invalidParams, `"timeout_ms"`},
		{"host", `"save_confirmed_only":1`, invalidParams, `"save_confirmed_only": expected true or false`},
		{"host", `"players":0`, invalidParams, `"players" is 0`},
		{"host", `"players":17`, invalidParams, "17"},
		{"host", `"window":-1`, invalidParams, `"window" is -1`},
		{"host", `"input_delay":-1`, invalidParams, `"input_delay" is -1`},
		{"host", `"input_delay":"fast"`, invalidParams, `"auto" or a whole number`},
		{"host", `"topology":"ring"`, invalidParams, `"topology" is "ring"`},
		{"host", `"min_players":3`, invalidParams, "least number of players 3"},
		{"host", `"start":"now"`, invalidParams, `"start" is "now"`},
		{"host", `"load_timeout_ms":0`, invalidParams, `"load_timeout_ms" is 0`},
		{"host", `"max_input_delay":0`, invalidParams, `"max_input_delay" is 0`},
		{"host", `"min_input_delay":4,"max_input_delay":3`, invalidParams, "the lower first"},
		{"host", `"settings":"!"`, invalidParams, `"settings": illegal base64`},
		{"host", `"name":7`, invalidParams, `parameter "name": expected a string`},
		{"host", `"data":"!"`, invalidParams, `"data": illegal base64`},
		{"host", `"local_players":[{},{"data":"!"}]`, invalidParams, `"local_players"[1]: illegal base64`},
		{"host", `"local_players":[{"ready":1}]`, invalidParams, `parameter "local_players.ready"`},
		{"host", `"local_players":[{}],"name":"A"`, invalidParams, "inside each"},
		{"host", `"local_players":[{},{}],"local_seats":1`, invalidParams, "2 players for 1"},
		{"host", `"on_silence":"panic"`, invalidParams, `"on_silence" is "panic"`},
		{"host", `"absent_after_ms":10`, invalidParams, "absent"},
		{"host", `"local_seats":-1`, invalidParams, `"local_seats" is -1`},
		{"join", `"merge":"and"`, invalidParams, `"merge" is "and"`},
		{"host", `"tags":["a b"]`, invalidParams, `tag "a b"`},
		{"join", `"spectate":true,"name":"A"`, invalidParams, "a spectator has no seats"},
		{"join", `"spectate_delay_ms":500`, invalidParams, "for a spectator"},
		{"host", `"headless":-1`, invalidParams, `"headless" is -1`},
		{"host", `"headless":17`, invalidParams, "headless joiners 17"},
		{"replay", `"file":""`, invalidParams, `"file" is missing`},
		{"replay", `"speed":0`, invalidParams, `"speed" is 0`},
		{"replay", `"speed":"2"`, invalidParams, `"speed": expected a number`},
		{"replay", `"file":"doc.go"`, "bad_replay", "doc.go"},
		{"join", `"code":""`, invalidParams, `"code" is missing`},
		{"join", `"code":"K7QX"`, "bad_code", "code"},
	} {
		// Of two members with one name, the later wins.
		good := map[string]string{"host": `"players":2`, "join": `"code":"K7QX-M2PA-9TRD"`, "replay": `"file":"x"`}[bad.method]
		c.refused(message("1", bad.method, `{"game":"test/1",`+good+","+bad.params+"}"), bad.why, bad.words)
	}
	c.refused(message("1", "cancel", "{}"), invalidParams, `"id"`)
}

func TestRulesReachTheLibrary(t *testing.T) {
	for params, want := range map[string]p2p.Rules{
		`{"players":2,"input_delay":"auto","start":"seated","min_players":2,"topology":"mesh","on_silence":"wait"}`: {Players: 2, MinPlayers: 2, Start: p2p.WhenSeated, Topology: p2p.Mesh, OnSilence: p2p.Wait},
		`{"players":2,"topology":"host","on_silence":"continue","vet":true}`:                                        {Players: 2, Topology: p2p.Served, OnSilence: p2p.Continue, Vet: true},

		`{"players":2,"start":"ready","load_timeout_ms":9000,"repair":false}`: {Players: 2, Start: p2p.WhenReady, LoadTimeout: 9 * time.Second, NoRepair: true},
		`{"players":2,"min_input_delay":1,"max_input_delay":4,"repair":true}`: {Players: 2, MinInputDelay: 1, MaxInputDelay: 4},

		`{"players":3.0,"window":0,"input_delay":0}`:        {Players: 3, Window: p2p.None, InputDelay: p2p.None},
		`{"players":1,"tick_rate":30,"input_delay":null}`:   {Players: 1, TickRate: 30},
		`{"players":1,"window":4,"input_delay":5}`:          {Players: 1, Window: 4, InputDelay: 5},
		`{"players":1,"timeout_ms":1500}`:                   {Players: 1, Timeout: 1500 * time.Millisecond},
		`{"players":1,"save_confirmed_only":true}`:          {Players: 1, SaveConfirmedOnly: true},
		`{"players":1,"absent_after_ms":300,"window":null}`: {Players: 1, AbsentAfter: 300 * time.Millisecond},
	} {
		if got, err := parse[hostParams](t, params).rules(); !reflect.DeepEqual(got, want) || err != nil {
			t.Errorf("%s: got %+v, %v", params, got, err)
		}
	}
}

func TestMergeReachesTheLibrary(t *testing.T) {
	for word, merges := range map[string]bool{"": false, "drop": false, "or": true} {
		if options, err := (memberParams{Game: "test/1", Merge: word}).options(p2p.Options{}); err != nil || (options.Merge != nil) != merges {
			t.Errorf("%q: merging is %v, %v", word, !merges, err)
		}
	}
}

func TestAJoinersOptionsReachTheLibrary(t *testing.T) {
	for params, want := range map[string]p2p.Options{
		`"spectate":true,"spectate_delay_ms":1500`: {Spectate: true, SpectateDelay: 1500 * time.Millisecond},
		`"record":"a","desync_reports":"b"`:        {Record: "a", DesyncReports: "b"},
		`"name":"A","data":"AQ==","ready":true`:    {Players: []p2p.Player{{Name: "A", Data: []byte{1}, Ready: true}}},
	} {
		want.Game, want.Players = "g", list(want.Players)
		if got, err := parse[joinParams](t, `{"game":"g","code":"c",`+params+"}").options(p2p.Options{}); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", params, got, err)
		}
	}
}
