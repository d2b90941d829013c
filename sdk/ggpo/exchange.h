/* Trades inputs with the other machines through Tandem's match, and measures each remote player. It never calls the game. */
#ifndef GGPO_EXCHANGE_H
#define GGPO_EXCHANGE_H

#include "room.h"

/* More than Tandem's window, so that every tick that may be stepped again is remembered. */
enum { REMEMBERED_TICKS = 256 };

typedef struct {
	int heard_tick;     /* the newest in which its input was no guess */
	int64_t silent_us;  /* since then */
	double lead_frames; /* how far our game runs ahead of its game, smoothed */
	int ping_ms, kbps_sent;
	long long bytes_sent;
} remote;

typedef struct {
	room room;
	input_log agreed, local; /* local has this machine's inputs, some of which agreed still lacks */
	unsigned drops;          /* the players that this machine has disconnected */
	int settled;             /* no input of an earlier frame will change */
	bool seated_rightly;     /* agreed has the local players in this machine's seats */
	bool stalled, corrupt;
	remote remotes[GGPO_MAX_PLAYERS];
	int spectators_left;

	int game_frame;
	uint8_t serial;
	int64_t ticked_us, measured_us;
	struct {
		int game_frame, horizon;
	} ticks[REMEMBERED_TICKS];
} exchange;

/* Sends and receives what is due. It returns why the room has been lost, or NULL. */
const char *exchange_run(exchange *e, int game_frame);
/* Returns the most inputs that any local player has yet to send. */
int exchange_backlog(const exchange *e);
/* Renews the remotes' ping_ms and kbps_sent, if they are old. */
void exchange_measure(exchange *e);

#endif
