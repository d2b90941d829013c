#include <stdio.h>
#include <string.h>

#include "session.h"

/* A spectator that falls further behind is hurried, well before the log wraps round. */
enum { MAX_SPECTATOR_LAG_FRAMES = 48 };

void frames_inputs(const GGPOSession *s, int frame, frame_inputs *out) {
	const exchange *e = &s->exchange;
	memset(out, 0, sizeof *out);
	for (int player = 0; player < s->players; player++) {
		const input_log *log = has(e->room.locals, player) ? &e->local : &e->agreed;
		if (has(log->gone, player) && frame >= log->count[player]) out->disconnected |= 1 << player;
		else memcpy(out->values + player * s->input_size, log_input(log, player, frame), (size_t)s->input_size);
	}
}

/* Returns the frame after the newest input of any player. */
static int newest(const input_log *log) {
	int most = 0;
	for (int player = 0; player < log->players; player++) most = greater(most, log->count[player]);
	return most;
}

/* Returns the first frame that a spectator cannot step yet. */
static int watchable(const input_log *log) { return lesser(log_horizon(log, ~0u), newest(log)); }

bool frames_blocked(const GGPOSession *s) {
	const exchange *e = &s->exchange;
	if (s->kind == SPECTATOR) return s->timeline.frame >= watchable(&e->agreed);
	if (s->kind == SYNC_TEST || s->phase == ALONE) return false;
	/* With no remote player left, only the second bound keeps the inputs that spectators are owed within the log. */
	return s->timeline.frame - GGPO_MAX_PREDICTION_FRAMES >= log_horizon(&e->agreed, session_remotes(s)) || exchange_backlog(e) >= HISTORY_FRAMES / 2;
}

static void replay_one(GGPOSession *s) {
	int next = s->timeline.frame + 1;
	s->replay_until = next;
	s->timeline.game.advance_frame(0);
	s->replay_until = 0;
	if (s->timeline.frame != next) session_fail(s, "the game's advance_frame callback did not call ggpo_advance_frame");
}

static int first_wrong_frame(GGPOSession *s) {
	timeline *t = &s->timeline;
	for (int frame = t->oldest; frame < t->frame; frame++) {
		frame_inputs right;
		frames_inputs(s, frame, &right);
		if (memcmp(&right, timeline_given(t, frame), sizeof right) != 0) return frame;
	}
	return t->frame;
}

static void roll_back(GGPOSession *s) {
	timeline *t = &s->timeline;
	const exchange *e = &s->exchange;
	int present = t->frame, horizon = log_horizon(&e->agreed, session_remotes(s));
	for (int player = 0; player < s->players; player++)
		if (has(session_remotes(s) & ~s->told.disconnected, player) && e->agreed.count[player] < t->oldest)
			session_fail(s, "the others have gone on from a frame that this game no longer has");
	int wrong = first_wrong_frame(s);
	if (session_plays(s) && wrong < present) timeline_load(t, wrong);
	while (session_plays(s) && t->frame < present) replay_one(s);

	/* When several players vanish at once, the rest may go on from the log of one who had heard less of them. */
	int spare = s->players > 2 ? GGPO_MAX_PREDICTION_FRAMES : 0;
	timeline_forget(t, s->phase == ALONE ? present : lesser(e->settled, horizon) - spare);
}

void frames_correct(GGPOSession *s) {
	const input_log *log = &s->exchange.agreed;
	if (newest(log) - s->timeline.frame > HISTORY_FRAMES) session_fail(s, "this game is too far behind the match; a spectator must come before the start");
	else if (s->kind == PLAYER) roll_back(s);
	while (s->kind == SPECTATOR && session_plays(s) && watchable(log) - s->timeline.frame > MAX_SPECTATOR_LAG_FRAMES) replay_one(s);
}

static void describe(GGPOSession *s, const char *run, const saved_state *state) {
	char name[64];
	if (!s->timeline.game.log_game_state || s->phase == CLOSED) return;
	snprintf(name, sizeof name, "synctest-%d-%s.log", s->timeline.frame, run);
	s->logs = true;
	s->timeline.game.log_game_state(name, state->buffer, state->size);
}

static void check_next_frame(GGPOSession *s) {
	timeline *t = &s->timeline;
	saved_state *again = timeline_state(t, t->frame + 1), first = *again;
	again->buffer = NULL; /* keeps the save from freeing it */
	replay_one(s);
	if (session_plays(s) && again->checksum != first.checksum) {
		char why[128];
		snprintf(why, sizeof why, "sync test: frame %d had the checksum %08x, and after a rollback %08x", t->frame, (unsigned)first.checksum, (unsigned)again->checksum);
		describe(s, "original", &first);
		describe(s, "replay", again);
		session_fail(s, why);
	}
	if (first.buffer) t->game.free_buffer(first.buffer);
}

void frames_check(GGPOSession *s) {
	timeline *t = &s->timeline;
	int present = t->frame;
	if (present - t->oldest < s->check_frames) return;
	timeline_load(t, t->oldest);
	while (session_plays(s) && t->frame < present) check_next_frame(s);
	timeline_forget(t, present);
}
