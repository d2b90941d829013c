#define TANDEM_IMPLEMENTATION
#include "tandem.h"

#include "room.h"

enum {
	/* Twice the usual frame rate, so that a tick is due whenever the game has an input. The window then lasts a second. */
	TICK_RATE = 120,
	WINDOW_TICKS = 120,
	MIN_TIMEOUT_MS = 500,
	MAX_TIMEOUT_MS = 600000,
	RETRY_US = 500000,
	/* Less than a frame. It lets the farewell leave before a game that closes its session exits. */
	CLOSE_MS = 10,
	QUOTED_SIZE = 6 * TEXT_SIZE + 3
};

int64_t now_us(void) { return tandem__now_us(); }

void sleep_us(int64_t us) { tandem__sleep_us(us); }

void report(const char *subject, const char *text) {
	char line[2 * TEXT_SIZE];
	snprintf(line, sizeof line, "ggpo: %s %s", subject, text);
	for (char *c = line; *c; c++)
		if ((unsigned char)*c < ' ' || *c == 127) *c = '?';
	fprintf(stderr, "%s\n", line);
}

static bool by_address(const room *r) { return !*r->invitation && !*r->match; }

static bool hosts(const room *r) { return *r->invitation ? strcmp(r->invitation, "host") == 0 : has(r->locals, 0); }

/* With only addresses to go by, player 1 runs a node on its own port, and the others ask that for its room. */
static const char *open_peer(room *r) {
	char listen[32];
	const char *flags[5] = {NULL}, *own_listen = getenv("TANDEM_LISTEN");
	if (by_address(r) && *r->node) return "a node needs TANDEM_MATCH or TANDEM_INVITATION too, to say whom to meet there";
	if (!r->locals && strcmp(r->invitation, "host") == 0) return "a spectator cannot host; give it a player's invitation";
	if (by_address(r) && hosts(r)) {
		snprintf(listen, sizeof listen, "--listen=%s:%d", r->beyond_loopback ? "" : "127.0.0.1", r->local_port);
		flags[0] = "--rendezvous=";
		flags[1] = own_listen && *own_listen ? NULL : listen;
	} else if (by_address(r)) {
		flags[0] = "--rendezvous";
		flags[1] = r->first_address;
		flags[2] = "--credential="; /* which is meant for another node than a player's */
		flags[3] = r->beyond_loopback ? NULL : "--listen=127.0.0.1:0";
	} else if (*r->node) {
		flags[0] = "--rendezvous";
		flags[1] = r->node;
	}
	r->peer = tandem_start(NULL, flags);
	r->phase = ROOM_RESTING;
	return r->peer ? NULL : "out of memory";
}

/* The parameters of a call: a JSON object, with room for each of the texts at its longest. */
typedef struct {
	char text[4 * QUOTED_SIZE];
} params;

static void add(params *p, const char *text) { strncat(p->text, text, sizeof p->text - strlen(p->text) - 1); }

static void add_quoted(params *p, const char *before, const char *text) {
	char quoted[QUOTED_SIZE];
	tandem_quote(text, quoted, sizeof quoted);
	add(p, before);
	add(p, quoted);
}

static void add_tag(params *p, const room *r) {
	if (!*r->match) return;
	add_quoted(p, ",\"tags\":[", r->match);
	add(p, "]");
}

/* A name is the player's number, and then how many spectators it waits for. */
static void add_players(params *p, const room *r) {
	const char *before = ",\"local_players\":[{\"name\":";
	int spectators = r->spectators;
	for (int player = 0; player < r->players; player++) {
		char name[32];
		if (!has(r->locals, player)) continue;
		snprintf(name, sizeof name, "%d %d", player + 1, spectators);
		add_quoted(p, before, name);
		before = "},{\"name\":";
		spectators = 0;
	}
	add(p, r->locals ? "}]" : ",\"spectate\":true");
}

/* An absent player's inputs only come later, since the game stalls by itself. Playing on lets the others still hear each other. */
static void add_rules(params *p, const room *r) {
	char rules[256];
	int timeout_ms = r->timeout_ms == 0 ? MAX_TIMEOUT_MS : lesser(greater(r->timeout_ms, MIN_TIMEOUT_MS), MAX_TIMEOUT_MS);
	snprintf(rules, sizeof rules,
		",\"players\":%d,\"start\":\"ready\",\"tick_rate\":%d,\"window\":%d,\"input_delay\":0,\"topology\":\"mesh\","
		"\"on_silence\":\"continue\",\"timeout_ms\":%d,\"public\":%s",
		r->players, TICK_RATE, WINDOW_TICKS, timeout_ms, *r->invitation ? "false" : "true");
	add(p, rules);
	if (!*r->invitation) add_tag(p, r);
}

/* Begins to host, to join by a code, or with neither to look for the room. */
static void begin(room *r, const char *code) {
	params p = {""};
	const char *method = hosts(r) ? "host" : *code ? "join" : "rooms";
	r->phase = hosts(r) || *code ? ROOM_ENTERING : ROOM_LISTING;
	add_quoted(&p, "{\"game\":", r->game);
	if (hosts(r)) add_rules(&p, r);
	else if (*code) add_quoted(&p, ",\"code\":", code);
	else add_tag(&p, r);
	if (r->phase == ROOM_ENTERING) add_players(&p, r);
	add(&p, "}");
	r->call = tandem_begin(r->peer, method, p.text);
}

static void rest(room *r, const char *why) {
	if (!r->waiting_reported) report("waiting:", why);
	r->waiting_reported = true;
	r->phase = ROOM_RESTING;
	r->retry_us = now_us() + RETRY_US;
}

/* A room that is playing may be the last match of the same players. */
static void join_listed(room *r, tandem_json page) {
	char code[TEXT_SIZE];
	tandem_json listed = tandem_first(tandem_get(page, "rooms"));
	while (listed && tandem_bool(tandem_get(listed, "playing"))) listed = tandem_next(listed);
	if (listed) begin(r, tandem_text(tandem_get(listed, "code"), code, sizeof code));
	else rest(r, "player 1 has no open room for this game, number of players and size of input");
}

/* Says whether the last failure may pass: the games start in any order, and the last session may still be leaving. */
static bool may_pass(const room *r) {
	const char *reason = tandem_reason(r->peer);
	if (strcmp(reason, "unreachable") == 0 || strcmp(reason, "port_in_use") == 0) return true;
	return !*r->invitation && (strcmp(reason, "no_room") == 0 || strcmp(reason, "room_full") == 0);
}

const char *room_enter(room *r) {
	tandem_json result;
	if (r->phase == ROOM_UNOPENED) {
		const char *failure = open_peer(r);
		if (failure) return failure;
	}
	if (r->phase == ROOM_RESTING && now_us() >= r->retry_us) begin(r, r->invitation);
	if ((r->phase != ROOM_LISTING && r->phase != ROOM_ENTERING) || !tandem_poll(r->peer, r->call, &result)) return NULL;
	if (!result) {
		if (!may_pass(r)) return tandem_message(r->peer);
		rest(r, tandem_message(r->peer));
	} else if (r->phase == ROOM_LISTING) {
		join_listed(r, result);
	} else {
		r->phase = ROOM_INSIDE;
		tandem_text(tandem_get(result, "code"), r->code, sizeof r->code);
		if (hosts(r) && *r->invitation) report("invitation", r->code);
	}
	return NULL;
}

/* Player 1 has left before the start, and will open another room if it comes back. */
static void look_again(room *r) {
	room_close(r);
	r->phase = ROOM_UNOPENED;
	r->ready = false;
	r->retry_us = now_us() + RETRY_US;
}

void room_follow_lobby(room *r, const tandem_tick *tick) {
	for (int i = 0; i < tick->event_count; i++)
		if (strcmp(tick->events[i].type, "loading") == 0) tandem_call(r->peer, "loaded", NULL);

	tandem_json lobby = tandem_call(r->peer, "lobby", NULL);
	int seated = 0, awaited = 0;
	unsigned present = 0;
	for (tandem_json player = tandem_first(tandem_get(lobby, "players")); player; player = tandem_next(player), seated++) {
		char name[8];
		int number, spectators;
		if (sscanf(tandem_text(tandem_get(player, "name"), name, sizeof name), "%1d %2d", &number, &spectators) != 2) continue;
		if (number >= 1 && number <= r->players) present |= 1u << (number - 1);
		awaited += spectators;
	}
	r->arrived |= present;
	if (!*r->invitation && present && !has(present, 0)) look_again(r);
	else if (r->locals && !r->ready && seated == r->players && tandem_int(tandem_get(lobby, "spectators")) >= awaited)
		r->ready = tandem_call(r->peer, "ready", NULL) != NULL;
}

void room_close(room *r) {
	/* tandem_close would wait until the others have answered. It finds the handle ended, and only frees the memory. */
	if (r->peer) libtandem_close(r->peer->library, CLOSE_MS, NULL);
	tandem_close(r->peer);
	r->peer = NULL;
	r->phase = ROOM_CLOSED;
}
