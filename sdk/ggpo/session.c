#include "session.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	DEFAULT_TIMEOUT_MS = 5000,
	DEFAULT_NOTIFY_MS = 750,
	MAX_DELAY_FRAMES = 20,
	MAX_CHECK_FRAMES = 32,
	/* The room's own timeout is given this long to come first, since spectators can follow the match through it. */
	TIMEOUT_GRACE_MS = 500,
	/* Longer than a frame, so that a steady game sends one packet in each, and finds a tick due for its input. */
	QUIET_US = 20000,
	/* How often to look for news while the game waits for it. */
	EAGER_US = 4000
};

void session_fail(GGPOSession *s, const char *why) {
	if (s->phase == FAILED || s->phase == CLOSED) return;
	s->phase = FAILED;
	snprintf(s->failure, sizeof s->failure, "%s", why);
	report("failed:", s->failure);
	room_close(&s->exchange.room);
	s->exchange.agreed.gone = session_remotes(s);
	events_disconnects(s);
}

static void play_on_alone(GGPOSession *s) {
	s->phase = ALONE;
	s->exchange.agreed.gone |= session_remotes(s);
	room_close(&s->exchange.room);
}

static void start_match(GGPOSession *s, session_phase phase) {
	s->phase = phase;
	events_start(s);
}

static void gather(GGPOSession *s) {
	exchange *e = &s->exchange;
	if (!session_remotes(s) && e->room.spectators == 0) {
		room_close(&e->room);
		start_match(s, ALONE);
		return;
	}
	const char *failure = e->room.locals || s->kind == SPECTATOR ? exchange_run(e, 0) : "no player is local";
	if (!failure && e->agreed.seated && (!e->seated_rightly || (e->agreed.gone & e->room.locals)))
		failure = "two machines have the same player number, or the match has begun without this one";
	if (failure) session_fail(s, failure);
	else events_arrivals(s);
	if (s->phase == GATHERING && e->agreed.seated) start_match(s, RUNNING);
}

static void trade_inputs(GGPOSession *s) {
	exchange *e = &s->exchange;
	unsigned remotes = session_remotes(s);
	const char *lost = exchange_run(e, s->timeline.frame);
	if (lost) report("disconnected:", lost);
	for (int player = 0; s->kind == PLAYER && e->room.timeout_ms > 0 && player < s->players; player++)
		if (has(remotes, player) && e->remotes[player].silent_us / 1000 - TIMEOUT_GRACE_MS > e->room.timeout_ms) e->drops |= 1u << player;

	/* A match that lacks a majority stalls, and would never step the news that this machine has dropped the rest. */
	unsigned staying = remotes & ~e->agreed.gone;
	bool dropped_all = staying && e->stalled && !(staying & ~e->drops);
	if (lost || dropped_all || (e->agreed.gone & e->room.locals) || (s->kind == SPECTATOR && !staying)) play_on_alone(s);
}

/* Does all that is due, unless it was done within so long. Inside a callback or a step it leaves the game alone. */
static void work(GGPOSession *s, int64_t unless_within_us) {
	if (s->depth > 1) return;
	if (s->kind == SYNC_TEST) {
		if (s->phase == GATHERING) start_match(s, RUNNING);
		return;
	}
	bool complete = s->kind == SPECTATOR || s->added == (1u << s->players) - 1;
	if (!complete || now_us() - s->exchange.ticked_us < unless_within_us) return;
	if (s->phase == GATHERING) gather(s);
	else if (s->phase == RUNNING) trade_inputs(s);
	if (!session_plays(s) || s->inputs_given) return;
	frames_correct(s);
	events_disconnects(s);
	if (s->phase == RUNNING && s->kind == PLAYER) events_silence(s);
}

/* Every function that may call the game back counts itself in depth, and ends with this. */
static GGPOErrorCode leave_call(GGPOSession *s, GGPOErrorCode result) {
	session_phase phase = s->phase;
	s->depth--;
	if (phase == CLOSED && s->depth == 0) {
		timeline_free(&s->timeline);
		free(s);
	}
	return phase == CLOSED ? GGPO_ERRORCODE_INVALID_SESSION : phase == FAILED ? GGPO_ERRORCODE_GENERAL_FAILURE : result;
}

static void copy_text(char out[TEXT_SIZE], const char *text) { snprintf(out, TEXT_SIZE, "%s", text ? text : ""); }

static GGPOErrorCode create(GGPOSession **session, session_kind kind, const GGPOSessionCallbacks *cb, const char *game, int players, int input_size) {
	if (!session) return GGPO_ERRORCODE_INVALID_REQUEST;
	*session = NULL;
	if (!cb || !cb->save_game_state || !cb->load_game_state || !cb->free_buffer || !cb->advance_frame || !cb->on_event) return GGPO_ERRORCODE_INVALID_REQUEST;
	if (players < 1 || players > GGPO_MAX_PLAYERS) return GGPO_ERRORCODE_PLAYER_OUT_OF_RANGE;
	if (!game || input_size < 1 || input_size > MAX_INPUT_SIZE) return GGPO_ERRORCODE_INVALID_REQUEST;
	GGPOSession *s = calloc(1, sizeof *s);
	if (!s) return GGPO_ERRORCODE_GENERAL_FAILURE;
	const char *level = getenv("TANDEM_LOG_LEVEL");
	s->logs = level && strcmp(level, "debug") == 0;
	s->kind = kind;
	s->players = players;
	s->input_size = input_size;
	s->notify_ms = DEFAULT_NOTIFY_MS;
	s->timeline.game = *cb;
	log_init(&s->exchange.agreed, players, input_size);
	log_init(&s->exchange.local, players, input_size);

	room *r = &s->exchange.room;
	r->players = players;
	r->locals = kind == SYNC_TEST ? (1u << players) - 1 : 0;
	r->timeout_ms = DEFAULT_TIMEOUT_MS;
	/* The 1 is the version of the batches and the log. */
	snprintf(r->game, sizeof r->game, "%.96s/ggpo1-%dx%d", game, players, input_size);
	copy_text(r->node, getenv("TANDEM_RENDEZVOUS"));
	copy_text(r->invitation, getenv("TANDEM_INVITATION"));
	copy_text(r->match, getenv("TANDEM_MATCH"));
	*session = s;
	if (cb->begin_game) cb->begin_game(game);
	return GGPO_OK;
}

/* The address need not end within its 32 bytes. */
static void note_address(room *r, bool of_first_player, const char *ip, unsigned short port) {
	char host[33];
	snprintf(host, sizeof host, "%.32s", ip);
	if (strcmp(host, "127.0.0.1") != 0 && strcmp(host, "localhost") != 0) r->beyond_loopback = true;
	if (of_first_player) snprintf(r->first_address, sizeof r->first_address, strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, port);
}

GGPOErrorCode ggpo_start_session(GGPOSession **session, GGPOSessionCallbacks *cb, const char *game, int num_players, int input_size, unsigned short local_port) {
	GGPOErrorCode result = create(session, PLAYER, cb, game, num_players, input_size);
	if (result == GGPO_OK) (*session)->exchange.room.local_port = local_port;
	return result;
}

GGPOErrorCode ggpo_start_synctest(GGPOSession **session, GGPOSessionCallbacks *cb, const char *game, int num_players, int input_size, int frames) {
	if (session) *session = NULL;
	if (frames < 0 || frames > MAX_CHECK_FRAMES) return GGPO_ERRORCODE_INVALID_REQUEST;
	GGPOErrorCode result = create(session, SYNC_TEST, cb, game, num_players, input_size);
	if (result == GGPO_OK) (*session)->check_frames = greater(frames, 1);
	return result;
}

GGPOErrorCode ggpo_start_spectating(GGPOSession **session, GGPOSessionCallbacks *cb, const char *game, int num_players, int input_size,
	unsigned short local_port, const char *host_ip, unsigned short host_port) {
	(void)local_port;
	GGPOErrorCode result = create(session, SPECTATOR, cb, game, num_players, input_size);
	if (result == GGPO_OK) note_address(&(*session)->exchange.room, true, host_ip ? host_ip : "", host_port);
	return result;
}

GGPOErrorCode ggpo_close_session(GGPOSession *s) {
	if (!s || s->phase == CLOSED) return GGPO_ERRORCODE_INVALID_SESSION;
	if (s->phase == RUNNING && s->kind == PLAYER && exchange_backlog(&s->exchange) > 0) exchange_run(&s->exchange, s->timeline.frame);
	s->phase = CLOSED;
	room_close(&s->exchange.room);
	s->depth++;
	leave_call(s, GGPO_OK);
	return GGPO_OK;
}

GGPOErrorCode ggpo_add_player(GGPOSession *s, GGPOPlayer *player, GGPOPlayerHandle *handle) {
	if (!s) return GGPO_ERRORCODE_INVALID_SESSION;
	if (!player || !handle || (unsigned)player->type > GGPO_PLAYERTYPE_SPECTATOR) return GGPO_ERRORCODE_INVALID_REQUEST;
	room *r = &s->exchange.room;
	*handle = GGPO_INVALID_HANDLE;
	if (s->kind == SPECTATOR) return GGPO_ERRORCODE_UNSUPPORTED;
	if (r->phase != ROOM_UNOPENED) return GGPO_ERRORCODE_INVALID_REQUEST;
	if (player->type == GGPO_PLAYERTYPE_SPECTATOR) {
		if (s->kind == SYNC_TEST) return GGPO_ERRORCODE_UNSUPPORTED;
		if (r->spectators == GGPO_MAX_SPECTATORS) return GGPO_ERRORCODE_TOO_MANY_SPECTATORS;
		note_address(r, false, player->u.remote.ip_address, player->u.remote.port);
		*handle = FIRST_SPECTATOR_HANDLE + r->spectators;
		r->spectators++;
		return GGPO_OK;
	}
	if (player->player_num < 1 || player->player_num > s->players) return GGPO_ERRORCODE_PLAYER_OUT_OF_RANGE;
	int index = player->player_num - 1;
	if (has(s->added, index)) return GGPO_ERRORCODE_INVALID_REQUEST;
	s->added |= 1u << index;
	if (player->type == GGPO_PLAYERTYPE_LOCAL) r->locals |= 1u << index;
	else note_address(r, index == 0, player->u.remote.ip_address, player->u.remote.port);
	*handle = player->player_num;
	return GGPO_OK;
}

static bool names_player(const GGPOSession *s, GGPOPlayerHandle handle) { return handle >= 1 && handle <= s->players && has(s->added, handle - 1); }

GGPOErrorCode ggpo_disconnect_player(GGPOSession *s, GGPOPlayerHandle player) {
	if (!s) return GGPO_ERRORCODE_INVALID_SESSION;
	if (s->kind != PLAYER) return GGPO_ERRORCODE_UNSUPPORTED;
	if (!names_player(s, player)) return GGPO_ERRORCODE_INVALID_PLAYER_HANDLE;
	if (s->phase == GATHERING) return GGPO_ERRORCODE_NOT_SYNCHRONIZED;
	exchange *e = &s->exchange;
	if (s->phase != RUNNING || has(e->drops | e->agreed.gone, player - 1)) return GGPO_ERRORCODE_PLAYER_DISCONNECTED;
	if (has(e->room.locals, player - 1)) play_on_alone(s);
	else e->drops |= 1u << (player - 1);
	return GGPO_OK;
}

GGPOErrorCode ggpo_set_frame_delay(GGPOSession *s, GGPOPlayerHandle player, int frame_delay) {
	if (!s) return GGPO_ERRORCODE_INVALID_SESSION;
	if (!names_player(s, player)) return GGPO_ERRORCODE_INVALID_PLAYER_HANDLE;
	if (frame_delay < 0 || frame_delay > MAX_DELAY_FRAMES) return GGPO_ERRORCODE_INVALID_REQUEST;
	s->delays[player - 1] = frame_delay;
	return GGPO_OK;
}

GGPOErrorCode ggpo_set_disconnect_timeout(GGPOSession *s, int timeout) {
	if (!s) return GGPO_ERRORCODE_INVALID_SESSION;
	if (timeout < 0) return GGPO_ERRORCODE_INVALID_REQUEST;
	s->exchange.room.timeout_ms = timeout;
	return GGPO_OK;
}

GGPOErrorCode ggpo_set_disconnect_notify_start(GGPOSession *s, int timeout) {
	if (!s) return GGPO_ERRORCODE_INVALID_SESSION;
	if (timeout < 0) return GGPO_ERRORCODE_INVALID_REQUEST;
	s->notify_ms = timeout;
	return GGPO_OK;
}

GGPOErrorCode ggpo_idle(GGPOSession *s, int timeout) {
	if (!s) return GGPO_ERRORCODE_INVALID_SESSION;
	s->depth++;
	work(s, s->phase == GATHERING || exchange_backlog(&s->exchange) > 0 ? EAGER_US : QUIET_US);
	if (timeout > 0) sleep_us(1000);
	return leave_call(s, GGPO_OK);
}

/* Says whether the game may step the present frame. */
static GGPOErrorCode await_frame(GGPOSession *s) {
	if (!session_plays(s) || frames_blocked(s)) work(s, EAGER_US);
	if (session_plays(s) && s->kind != SPECTATOR && s->timeline.frame == 0 && !timeline_state(&s->timeline, 0)->buffer) timeline_save(&s->timeline);
	if (!session_plays(s)) return GGPO_ERRORCODE_NOT_SYNCHRONIZED;
	return frames_blocked(s) ? GGPO_ERRORCODE_PREDICTION_THRESHOLD : GGPO_OK;
}

/* A frame that has been skipped, as when the delay grows, repeats the input before it. */
static void fill_inputs(input_log *local, int player, int below) {
	while (local->count[player] < below) log_append(local, player, log_input(local, player, -1));
}

/* A frame keeps its first input, which may have been sent. The last of the local players' sends them all. */
static void take_input(GGPOSession *s, int player, const uint8_t *input) {
	input_log *local = &s->exchange.local;
	int frame = s->timeline.frame + s->delays[player];
	fill_inputs(local, player, frame);
	if (local->count[player] == frame) log_append(local, player, input);
	for (int other = 0; other < s->players; other++)
		if (has(s->exchange.room.locals, other) && local->count[other] <= s->timeline.frame + s->delays[other]) return;
	work(s, 0);
}

GGPOErrorCode ggpo_add_local_input(GGPOSession *s, GGPOPlayerHandle player, void *values, int size) {
	if (!s) return GGPO_ERRORCODE_INVALID_SESSION;
	if (s->replay_until) return GGPO_ERRORCODE_IN_ROLLBACK;
	if (s->kind == SPECTATOR) return GGPO_OK; /* a game may share its loop between players and spectators */
	if (!names_player(s, player) || !has(s->exchange.room.locals, player - 1)) return GGPO_ERRORCODE_INVALID_PLAYER_HANDLE;
	if (!values || size != s->input_size) return GGPO_ERRORCODE_INVALID_REQUEST;
	/* The values may lie in the game's state, which a rollback overwrites. */
	uint8_t input[MAX_INPUT_SIZE];
	memcpy(input, values, (size_t)size);
	s->inputs_given = false; /* the game has not stepped with them after all */
	s->depth++;
	GGPOErrorCode result = await_frame(s);
	if (result == GGPO_OK) take_input(s, player - 1, input);
	return leave_call(s, result);
}

static const frame_inputs *give_inputs(GGPOSession *s) {
	timeline *t = &s->timeline;
	for (int player = 0; player < s->players; player++)
		if (has(s->exchange.room.locals, player)) fill_inputs(&s->exchange.local, player, t->frame + 1);
	frames_inputs(s, t->frame, timeline_given(t, t->frame));
	s->inputs_given = true;
	return timeline_given(t, t->frame);
}

GGPOErrorCode ggpo_synchronize_input(GGPOSession *s, void *values, int size, int *disconnect_flags) {
	if (!s) return GGPO_ERRORCODE_INVALID_SESSION;
	if (!values || size < s->players * s->input_size) return GGPO_ERRORCODE_INVALID_REQUEST;
	s->depth++;
	if (s->kind == SPECTATOR) work(s, EAGER_US);
	GGPOErrorCode result = s->replay_until ? GGPO_OK : await_frame(s);
	if (result == GGPO_OK) {
		const frame_inputs *inputs = give_inputs(s);
		memset(values, 0, (size_t)size);
		memcpy(values, inputs->values, (size_t)(s->players * s->input_size));
		if (disconnect_flags) *disconnect_flags = inputs->disconnected;
	}
	return leave_call(s, result);
}

GGPOErrorCode ggpo_advance_frame(GGPOSession *s) {
	if (!s) return GGPO_ERRORCODE_INVALID_SESSION;
	s->depth++;
	if (!session_plays(s)) return leave_call(s, GGPO_ERRORCODE_NOT_SYNCHRONIZED);
	if (!s->inputs_given || (s->replay_until && s->timeline.frame == s->replay_until)) return leave_call(s, GGPO_ERRORCODE_INVALID_REQUEST);
	s->inputs_given = false;
	s->timeline.frame++;
	if (s->kind != SPECTATOR) timeline_save(&s->timeline);
	if (!s->replay_until && s->phase == RUNNING) {
		if (s->kind == SYNC_TEST) frames_check(s);
		if (s->kind == PLAYER) events_timesync(s);
	}
	return leave_call(s, GGPO_OK);
}

GGPOErrorCode ggpo_get_network_stats(GGPOSession *s, GGPOPlayerHandle player, GGPONetworkStats *stats) {
	if (!s) return GGPO_ERRORCODE_INVALID_SESSION;
	if (!stats) return GGPO_ERRORCODE_INVALID_REQUEST;
	memset(stats, 0, sizeof *stats);
	if (!names_player(s, player)) return GGPO_ERRORCODE_INVALID_PLAYER_HANDLE;
	exchange *e = &s->exchange;
	if (s->phase != RUNNING || !has(session_remotes(s) & ~e->agreed.gone, player - 1)) return GGPO_OK;
	exchange_measure(e);
	const remote *r = &e->remotes[player - 1];
	stats->network.send_queue_len = exchange_backlog(e);
	stats->network.recv_queue_len = greater(s->timeline.frame - e->agreed.count[player - 1], 0);
	stats->network.ping = r->ping_ms;
	stats->network.kbps_sent = r->kbps_sent;
	stats->timesync.local_frames_behind = -(int)r->lead_frames;
	stats->timesync.remote_frames_behind = (int)r->lead_frames;
	return GGPO_OK;
}

void ggpo_logv(GGPOSession *s, const char *fmt, va_list args) {
	if (s && s->logs && fmt) vfprintf(stderr, fmt, args);
}

void ggpo_log(GGPOSession *s, const char *fmt, ...) {
	va_list args;
	va_start(args, fmt);
	ggpo_logv(s, fmt, args);
	va_end(args);
}

GGPOErrorCode ggpo_tandem_meet(GGPOSession *s, const char *node, const char *invitation) {
	if (!s) return GGPO_ERRORCODE_INVALID_SESSION;
	room *r = &s->exchange.room;
	bool fits = invitation && *invitation && strlen(invitation) < TEXT_SIZE && (!node || strlen(node) < TEXT_SIZE);
	if (!fits || r->phase != ROOM_UNOPENED) return GGPO_ERRORCODE_INVALID_REQUEST;
	if (node) copy_text(r->node, node);
	copy_text(r->invitation, invitation);
	return GGPO_OK;
}

const char *ggpo_tandem_invitation(GGPOSession *s) { return s ? s->exchange.room.code : ""; }

const char *ggpo_tandem_failure(GGPOSession *s) { return s ? s->failure : ""; }
