/* Two peers in one thread, which never waits for a call: pair SILENT_NODE FLAG... */
#include "check.h"

typedef struct {
	tandem_peer *peer;
	tandem_game game;
	const tandem_tick *tick;
	uint32_t state[2], hashes[4096]; /* the frame, and a hash of all that has happened */
	int loads, joined, commands, left;
} player;

static tandem_bytes save(void *user) { return (tandem_bytes){(const uint8_t *)((player *)user)->state, sizeof ((player *)user)->state}; }

static void load(void *user, tandem_bytes state) {
	player *p = user;
	CHECK(state.size == sizeof p->state);
	memcpy(p->state, state.data, state.size);
	p->loads++;
}

static void step(void *user, const tandem_step *s) {
	player *p = user;
	const tandem_request *r = s->request;
	CHECK((uint32_t)s->frame == p->state[0]++);
	for (int seat = 0; seat < s->seats; seat++) p->state[1] = p->state[1] * 31 + (s->inputs[seat].data ? tandem_crc32(s->inputs[seat]) : 7);
	for (int i = 0; i < r->change_count; i++) p->joined += strcmp(r->changes[i].type, "joined") == 0 && strcmp(r->changes[i].name, "Zoë") == 0;
	for (int i = 0; i < r->command_count; i++) p->commands += r->commands[i].seat == 1 && memcmp(r->commands[i].data.data, "buy", 3) == 0;
	p->hashes[s->frame % 4096] = p->state[1];
}

static void frame(player *p) {
	const uint8_t pad = (uint8_t)(rand() % 3);
	tandem_wait(p->peer);
	p->tick = tandem_frame(p->peer, &p->game, &(tandem_bytes){&pad, 1}, 1);
	if (!p->tick) fprintf(stderr, "%s\n", tandem_message(p->peer));
	CHECK(p->tick && p->tick->status != TANDEM_ENDED);
	for (int i = 0; i < p->tick->event_count; i++) {
		CHECK(strcmp(p->tick->events[i].type, "desync") != 0);
		p->left += strcmp(p->tick->events[i].type, "left") == 0 && p->tick->events[i].seat == 1;
	}
}

/* Makes a call while another player's game goes on. */
static tandem_json meanwhile(player *p, const char *method, const char *params, player *other) {
	tandem_json result;
	for (int call = tandem_begin(p->peer, method, params); !tandem_poll(p->peer, call, &result);)
		if (other) frame(other);
	return result;
}

static void agree(player *a, player *b) {
	frame(a);
	int goal = a->tick->frame + 60;
	do frame(a), frame(b);
	while (a->tick->confirmed <= goal || b->tick->confirmed <= goal || b->tick->status != TANDEM_PLAYING || b->tick->input_frame < 0);
	goal = (a->tick->confirmed < b->tick->confirmed ? a->tick->confirmed : b->tick->confirmed) - 1;
	CHECK(a->hashes[goal % 4096] == b->hashes[goal % 4096]);
}

int main(int argc, char **argv) {
	static player host, guest, viewer;
	char code[128], params[256];
	tandem_json result;
	CHECK(argc > 1);
	for (player *p = &host; p; p = p == &host ? &guest : NULL) {
		p->peer = tandem_start("peer", (const char *const *)argv + 2);
		p->game = (tandem_game){.user = p, .save = save, .load = load, .step = step};
	}

	snprintf(params, sizeof params, "{\"game\": \"pair/1\", \"code\": \"K7QX-M2PA-9TRD@%s\"}", argv[1]);
	int joining = tandem_begin(guest.peer, "join", params), listing = tandem_begin(guest.peer, "rooms", "{\"game\": \"pair/1\"}");
	CHECK(!tandem_poll(guest.peer, joining, &result) && tandem_call(guest.peer, "hello", NULL));
	CHECK(!tandem_frame(guest.peer, NULL, NULL, 0) && strcmp(tandem_reason(guest.peer), "out_of_order") == 0);
	tandem_cancel(guest.peer, joining);
	while (!tandem_poll(guest.peer, joining, &result)) {}
	CHECK(!result && strcmp(tandem_reason(guest.peer), "cancelled") == 0);
	while (!tandem_poll(guest.peer, listing, &result)) {}
	CHECK(tandem_get(result, "rooms"));
	CHECK(tandem_poll(guest.peer, listing, &result) && !result);

	result = meanwhile(&host, "host", "{\"game\": \"pair/1\", \"players\": 2, \"min_players\": 1, \"timeout_ms\": 3000, \"look_back_ms\": 1000}", NULL);
	snprintf(params, sizeof params, "{\"game\": \"pair/1\", \"name\": \"Zoë\", \"code\": \"%s\"}", tandem_text(tandem_get(result, "code"), code, sizeof code));
	CHECK(meanwhile(&guest, "join", params, &host));
	agree(&host, &guest);
	CHECK(tandem_call(guest.peer, "send_command", "{\"seat\": 1, \"data\": \"YnV5\"}"));
	agree(&host, &guest);
	CHECK(host.joined > 0 && host.commands > 0 && host.loads > 0 && guest.loads > 0);

	viewer.game = host.game;
	viewer.game.user = &viewer;
	CHECK(tandem_call(host.peer, "look_back", "{\"length_ms\": 300}"));
	do frame(&host), frame(&guest), viewer.tick = tandem_look_back_frame(host.peer, &viewer.game);
	while (viewer.tick && viewer.tick->status != TANDEM_ENDED);
	CHECK(viewer.tick && viewer.state[0] > 0 && viewer.state[1] == host.hashes[(viewer.state[0] - 1) % 4096]);

	/* A short sleep keeps the room, and one beyond the timeout gets the seat back. */
	CHECK(tandem_call(guest.peer, "suspend", NULL));
	result = meanwhile(&guest, "wake", NULL, &host);
	CHECK(result && !tandem_bool(tandem_get(result, "rejoined")) && tandem_call(guest.peer, "network_changed", NULL));
	agree(&host, &guest);
	CHECK(host.left == 0 && tandem_call(guest.peer, "suspend", NULL));
	while (host.left == 0) frame(&host);
	result = meanwhile(&guest, "wake", NULL, &host);
	CHECK(tandem_bool(tandem_get(result, "rejoined")) && tandem_int(tandem_first(tandem_get(result, "seats"))) == 1);
	agree(&host, &guest);

	CHECK(meanwhile(&guest, "leave", NULL, &host));
	tandem_close(guest.peer);
	tandem_close(host.peer);
	return 0;
}
