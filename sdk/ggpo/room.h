/* The way into a Tandem room, and through its lobby. Nothing here waits for the network. */
#ifndef GGPO_ROOM_H
#define GGPO_ROOM_H

#include "inputs.h"

enum { TEXT_SIZE = 512 };

typedef enum { ROOM_UNOPENED, ROOM_RESTING, ROOM_LISTING, ROOM_ENTERING, ROOM_INSIDE, ROOM_CLOSED } room_phase;

typedef struct {
	/* The session fills these in before the first room_enter. */
	char game[128], node[TEXT_SIZE], invitation[TEXT_SIZE], match[TEXT_SIZE];
	char first_address[48]; /* player 1's, as HOST:PORT */
	bool beyond_loopback;   /* some address that the game has given is another machine's */
	int players, spectators, local_port, timeout_ms;
	unsigned locals; /* none for a spectator */

	room_phase phase;
	tandem_peer *peer;
	int call;
	int64_t retry_us;
	bool ready, waiting_reported;
	unsigned arrived; /* the players that have been seen in the lobby */
	char code[TEXT_SIZE];
} room;

/* Takes the next step towards ROOM_INSIDE. It returns why that cannot be reached, or NULL. */
const char *room_enter(room *r);
/* Takes a tick from before the match, and has that start once the spectators have come. The tick is then no longer valid. */
void room_follow_lobby(room *r, const tandem_tick *tick);
/* Begins to leave, which goes on in the background. */
void room_close(room *r);

int64_t now_us(void);
void sleep_us(int64_t us);
/* Writes a line to stderr, with no control characters. */
void report(const char *subject, const char *text);

#endif
