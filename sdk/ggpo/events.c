#include "session.h"

/* A smaller lead is noise. After asking the game to wait, the lead is given time to show the effect. */
enum { MIN_LEAD_FRAMES = 2, TIMESYNC_EVERY_FRAMES = 120, MATCH_HANDLE = 0 };

static void tell(const GGPOSession *s, GGPOEvent event) {
	if (s->phase != CLOSED) s->timeline.game.on_event(&event);
}

/* Every event that names a player has it first, so one member of the union serves for all. */
static void tell_of(const GGPOSession *s, GGPOEventCode code, GGPOPlayerHandle handle) { tell(s, (GGPOEvent){code, {.connected = {handle}}}); }

static void tell_arrival(const GGPOSession *s, GGPOPlayerHandle handle) {
	tell_of(s, GGPO_EVENTCODE_CONNECTED_TO_PEER, handle);
	tell(s, (GGPOEvent){GGPO_EVENTCODE_SYNCHRONIZING_WITH_PEER, {.synchronizing = {handle, 1, 2}}});
}

void events_arrivals(GGPOSession *s) {
	unsigned fresh = (s->exchange.room.arrived | s->exchange.agreed.seated) & session_remotes(s) & ~s->told.connected;
	s->told.connected |= fresh;
	for (int player = 0; s->kind == PLAYER && player < s->players; player++)
		if (has(fresh, player)) tell_arrival(s, player + 1);
}

void events_start(GGPOSession *s) {
	for (int player = 0; s->kind == PLAYER && player < s->players; player++)
		if (has(session_remotes(s), player)) tell_of(s, GGPO_EVENTCODE_SYNCHRONIZED_WITH_PEER, player + 1);
	for (int i = 0; i < s->exchange.room.spectators; i++) {
		tell_arrival(s, FIRST_SPECTATOR_HANDLE + i);
		tell_of(s, GGPO_EVENTCODE_SYNCHRONIZED_WITH_PEER, FIRST_SPECTATOR_HANDLE + i);
	}
	if (s->kind == SPECTATOR) {
		tell_arrival(s, MATCH_HANDLE);
		tell_of(s, GGPO_EVENTCODE_SYNCHRONIZED_WITH_PEER, MATCH_HANDLE);
	}
	tell_of(s, GGPO_EVENTCODE_RUNNING, 0);
}

void events_disconnects(GGPOSession *s) {
	const exchange *e = &s->exchange;
	unsigned fresh = e->agreed.gone & session_remotes(s) & ~s->told.disconnected;
	s->told.disconnected |= fresh;
	for (int player = 0; s->kind == PLAYER && player < s->players; player++)
		if (has(fresh, player)) tell_of(s, GGPO_EVENTCODE_DISCONNECTED_FROM_PEER, player + 1);
	while (s->told.spectators_left < lesser(e->spectators_left, e->room.spectators)) {
		s->told.spectators_left++;
		tell_of(s, GGPO_EVENTCODE_DISCONNECTED_FROM_PEER, FIRST_SPECTATOR_HANDLE + e->room.spectators - s->told.spectators_left);
	}
	/* A spectator first sees all the frames that it has. */
	bool over = s->phase == FAILED || (s->phase == ALONE && frames_blocked(s));
	if (s->kind == SPECTATOR && over && !s->told.match_over) {
		s->told.match_over = true;
		tell_of(s, GGPO_EVENTCODE_DISCONNECTED_FROM_PEER, MATCH_HANDLE);
	}
}

void events_silence(GGPOSession *s) {
	for (int player = 0; player < s->players; player++) {
		bool silent = s->notify_ms > 0 && s->exchange.remotes[player].silent_us / 1000 >= s->notify_ms;
		if (!has(session_remotes(s) & ~s->told.disconnected, player) || silent == has(s->told.interrupted, player)) continue;
		s->told.interrupted ^= 1u << player;
		int left_ms = greater(s->exchange.room.timeout_ms - s->notify_ms, 0);
		if (silent) tell(s, (GGPOEvent){GGPO_EVENTCODE_CONNECTION_INTERRUPTED, {.connection_interrupted = {player + 1, left_ms}}});
		else tell_of(s, GGPO_EVENTCODE_CONNECTION_RESUMED, player + 1);
	}
}

void events_timesync(GGPOSession *s) {
	double lead = 0;
	for (int player = 0; player < s->players; player++) {
		const remote *r = &s->exchange.remotes[player];
		if (has(session_remotes(s) & ~s->told.disconnected, player) && r->lead_frames > lead) lead = r->lead_frames;
	}
	if (lead < MIN_LEAD_FRAMES || s->timeline.frame < s->told.next_timesync_frame) return;
	s->told.next_timesync_frame = s->timeline.frame + TIMESYNC_EVERY_FRAMES;
	tell(s, (GGPOEvent){GGPO_EVENTCODE_TIMESYNC, {.timesync = {lesser((int)lead, GGPO_MAX_PREDICTION_FRAMES)}}});
}
