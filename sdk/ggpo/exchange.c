#include "exchange.h"

#include <string.h>

enum {
	/* A longer gap between calls is this game's own freeze, and does not count as another's silence. */
	LONGEST_GAP_US = 100000,
	MEASURE_EVERY_US = 250000,
	LEAD_SMOOTHING_TICKS = 32
};

static tandem_bytes save(void *user) { return log_save(&((exchange *)user)->agreed); }

static void load(void *user, tandem_bytes state) {
	exchange *e = user;
	if (!log_load(&e->agreed, state)) e->corrupt = true;
}

/* The inputs are left out, since they are many and follow from the same steps as their counts. */
static uint64_t checksum(void *user, tandem_bytes state) {
	(void)user;
	return tandem_crc32((tandem_bytes){state.data, offsetof(input_log, inputs)});
}

/* Tandem keeps the machines' ticks level, so two games' frames in the same tick say which is ahead. */
static void hear(exchange *e, int player, int tick, const batch *b) {
	remote *r = &e->remotes[player];
	if (tick <= r->heard_tick) return;
	r->heard_tick = tick;
	r->silent_us = 0;
	r->lead_frames += (e->ticks[tick % REMEMBERED_TICKS].game_frame - b->sender_frame - r->lead_frames) / LEAD_SMOOTHING_TICKS;
}

static void step(void *user, const tandem_step *s) {
	exchange *e = user;
	if (!s->replay) e->ticks[s->frame % REMEMBERED_TICKS].game_frame = e->game_frame;
	e->ticks[s->frame % REMEMBERED_TICKS].horizon = s->frame == 0 ? 0 : log_horizon(&e->agreed, ~0u);
	log_step(&e->agreed, s->request);
	for (int seat = 0; seat < lesser(s->seats, e->agreed.players); seat++) {
		int player = e->agreed.player_of_seat[seat];
		batch b;
		if (player >= 0 && !has(s->request->predicted, seat) && batch_read(s->inputs[seat], &b)) hear(e, player, s->frame, &b);
	}
}

/* Each batch begins where the agreed log ends, so an input that Tandem has not taken, or has taken back, goes again. */
static const tandem_tick *next_tick(exchange *e) {
	const tandem_game game = {e, save, load, step, NULL, NULL, checksum};
	uint8_t buffers[GGPO_MAX_PLAYERS][TANDEM_MAX_INPUT];
	tandem_bytes batches[GGPO_MAX_PLAYERS];
	int count = 0;
	e->serial++;
	for (int player = 0; player < e->local.players; player++) {
		if (!has(e->room.locals, player)) continue;
		batch head = {e->agreed.count[player], e->game_frame, e->drops, e->serial, {NULL, 0}};
		batches[count] = batch_write(buffers[count], head, &e->local, player);
		count++;
	}
	return tandem_frame(e->room.peer, &game, batches, count);
}

static bool seated_rightly(const exchange *e, const tandem_tick *tick) {
	unsigned ours = 0;
	for (int i = 0; i < tick->seat_count; i++) {
		int player = tick->seats[i] < e->agreed.players ? e->agreed.player_of_seat[tick->seats[i]] : -1;
		if (player >= 0) ours |= 1u << player;
	}
	return ours == e->room.locals && e->agreed.seated == (1u << e->agreed.players) - 1;
}

const char *exchange_run(exchange *e, int game_frame) {
	int64_t now = now_us(), gap = now - e->ticked_us;
	bool begun = e->agreed.seated != 0;
	e->ticked_us = now;
	e->game_frame = game_frame;
	if (e->room.phase != ROOM_INSIDE) return room_enter(&e->room);

	for (int player = 0; begun && player < e->agreed.players; player++) e->remotes[player].silent_us += gap < LONGEST_GAP_US ? gap : LONGEST_GAP_US;
	const tandem_tick *tick = next_tick(e);
	if (!tick) return tandem_message(e->room.peer);
	if (e->corrupt) return "another machine has sent a damaged log of inputs";
	if (tick->status == TANDEM_ENDED) return "this machine is out of the room";
	if (!begun) e->seated_rightly = seated_rightly(e, tick);
	e->stalled = tick->status == TANDEM_STALLED;
	if (tick->keep_from > 0) e->settled = e->ticks[(tick->keep_from - 1) % REMEMBERED_TICKS].horizon;
	for (int i = 0; i < tick->event_count; i++) {
		const tandem_event *event = &tick->events[i];
		if (begun && strcmp(event->type, "spectator_left") == 0) e->spectators_left++;
		if (strcmp(event->type, "code_changed") == 0) strncpy(e->room.code, event->code, sizeof e->room.code - 1);
	}
	if (!e->agreed.seated) room_follow_lobby(&e->room, tick);
	return NULL;
}

int exchange_backlog(const exchange *e) {
	int most = 0;
	for (int player = 0; player < e->local.players; player++) most = greater(most, e->local.count[player] - e->agreed.count[player]);
	return most;
}

void exchange_measure(exchange *e) {
	int64_t elapsed_us = now_us() - e->measured_us;
	if (e->room.phase != ROOM_INSIDE || elapsed_us < MEASURE_EVERY_US) return;
	e->measured_us += elapsed_us;
	tandem_json stats = tandem_call(e->room.peer, "stats", NULL);
	for (tandem_json peer = tandem_first(tandem_get(stats, "peers")); peer; peer = tandem_next(peer)) {
		for (tandem_json item = tandem_first(tandem_get(peer, "seats")); item; item = tandem_next(item)) {
			long long seat = tandem_int(item), bytes_sent = tandem_int(tandem_get(peer, "bytes_sent"));
			if (seat >= e->agreed.players || e->agreed.player_of_seat[seat] < 0) continue;
			remote *r = &e->remotes[e->agreed.player_of_seat[seat]];
			r->ping_ms = (int)(tandem_number(tandem_get(peer, "rtt_ms")) + 0.5);
			r->kbps_sent = (int)((bytes_sent - r->bytes_sent) * 8000 / elapsed_us);
			r->bytes_sent = bytes_sent;
		}
	}
}
