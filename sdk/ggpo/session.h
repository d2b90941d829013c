/* What the files that call the game share: session.c has GGPO's functions, frames.c rolls back, and events.c gives the news. */
#ifndef GGPO_SESSION_H
#define GGPO_SESSION_H

#include "exchange.h"
#include "timeline.h"

enum { FIRST_SPECTATOR_HANDLE = 1000 };

typedef enum { PLAYER, SPECTATOR, SYNC_TEST } session_kind;

/* ALONE is a match that has no room, or has lost it. CLOSED waits for the game's callback to return, and is then freed. */
typedef enum { GATHERING, RUNNING, ALONE, FAILED, CLOSED } session_phase;

/* What the game has been told. */
typedef struct {
	unsigned connected, interrupted, disconnected;
	int spectators_left, next_timesync_frame;
	bool match_over;
} news;

struct GGPOSession {
	session_kind kind;
	session_phase phase;
	int players, input_size;
	unsigned added;
	int delays[GGPO_MAX_PLAYERS];
	int notify_ms, check_frames;
	int depth;        /* of calls under way, since the game's callbacks make more */
	int replay_until; /* the frame that the game's advance_frame callback is to reach, or 0 outside it */
	bool inputs_given; /* for the present frame */
	bool logs;
	char failure[TEXT_SIZE];
	exchange exchange;
	timeline timeline;
	news told;
};

static inline bool session_plays(const GGPOSession *s) { return s->phase == RUNNING || s->phase == ALONE; }

static inline unsigned session_remotes(const GGPOSession *s) { return ((1u << s->players) - 1) & ~s->exchange.room.locals; }

/* Ends the session for good, and tells the game that the others have disconnected. */
void session_fail(GGPOSession *s, const char *why);

/* Gives a frame's inputs as they are now known, with guesses for the rest. */
void frames_inputs(const GGPOSession *s, int frame, frame_inputs *out);
/* Says whether the present frame must wait for inputs. */
bool frames_blocked(const GGPOSession *s);
/* Rolls a player back if a guess was wrong, or hurries a spectator that is far behind. */
void frames_correct(GGPOSession *s);
/* Simulates a sync test's last frames again, if it is time to. */
void frames_check(GGPOSession *s);

void events_arrivals(GGPOSession *s);
void events_start(GGPOSession *s);
void events_disconnects(GGPOSession *s);
void events_silence(GGPOSession *s);
void events_timesync(GGPOSession *s);

#endif
