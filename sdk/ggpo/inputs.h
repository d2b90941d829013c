/* The log of every player's inputs, which is the state that Tandem's match simulates.
 *
 * Tandem's ticks follow the clock, and a GGPO game's frames follow its calls. So the two are kept apart: the input of a tick is a
 * batch of the game's numbered inputs, and stepping it appends them here. A batch that is repeated or guessed adds nothing.
 * Tandem makes the log the same everywhere, and with it the last frame of a player that disconnects.
 *
 * Players count from 0 in all of this library but session.c's arguments, and a set of them has a bit for each.
 */
#ifndef GGPO_INPUTS_H
#define GGPO_INPUTS_H

#include "ggponet.h"
#include "tandem.h"

enum { MAX_INPUT_SIZE = 64, HISTORY_FRAMES = 128 };

/* A log goes to other machines as it lies in memory, up to the end of the inputs in use. */
typedef struct {
	int32_t players, input_size;
	uint32_t seated, gone;
	int32_t player_of_seat[GGPO_MAX_PLAYERS]; /* -1 for none */
	int32_t count[GGPO_MAX_PLAYERS];          /* of each player's inputs, from frame 0 */
	uint8_t inputs[HISTORY_FRAMES * GGPO_MAX_PLAYERS * MAX_INPUT_SIZE];
} input_log;

/* On the wire: first in four bytes, the lowest first; drops; sender_frame less first, plus 128; serial; and the inputs. */
typedef struct {
	int first, sender_frame;
	unsigned drops; /* the players that the sender has disconnected */
	uint8_t serial; /* keeps a batch from being guessed right, for Tandem would then not step it again, and its coming would not show */
	tandem_bytes inputs;
} batch;

static inline bool has(unsigned set, int player) { return (set >> player & 1) != 0; }
static inline int lesser(int a, int b) { return a < b ? a : b; }
static inline int greater(int a, int b) { return a > b ? a : b; }

void log_init(input_log *log, int players, int input_size);
/* A frame that is negative, or has not come, gives the player's newest input, which before the first is zeros. */
const uint8_t *log_input(const input_log *log, int player, int frame);
void log_append(input_log *log, int player, const uint8_t *input);
/* Returns the first frame that lacks the input of one of these players who has not gone, or INT32_MAX. */
int log_horizon(const input_log *log, unsigned players);

tandem_bytes log_save(const input_log *log);
/* Returns false, and changes nothing, if the state is not a log of this match. */
bool log_load(input_log *log, tandem_bytes state);
void log_step(input_log *log, const tandem_request *step);

/* Writes a batch with as many of a player's inputs as fit, from head.first on. */
tandem_bytes batch_write(uint8_t out[TANDEM_MAX_INPUT], batch head, const input_log *from, int player);
bool batch_read(tandem_bytes bytes, batch *out);

#endif
