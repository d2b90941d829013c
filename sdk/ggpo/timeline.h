/* The game's recent frames: the state that it saved before each, and the inputs that it was given. */
#ifndef GGPO_TIMELINE_H
#define GGPO_TIMELINE_H

#include "inputs.h"

enum { KEPT_FRAMES = 48 };

typedef struct {
	int disconnected;
	uint8_t values[GGPO_MAX_PLAYERS * MAX_INPUT_SIZE];
} frame_inputs;

typedef struct {
	unsigned char *buffer; /* the game's, or NULL */
	int size, checksum;
} saved_state;

typedef struct {
	GGPOSessionCallbacks game;
	int frame, oldest; /* the states from oldest to frame are kept */
	saved_state states[KEPT_FRAMES];
	frame_inputs given[KEPT_FRAMES];
} timeline;

static inline saved_state *timeline_state(timeline *t, int frame) { return &t->states[frame % KEPT_FRAMES]; }
static inline frame_inputs *timeline_given(timeline *t, int frame) { return &t->given[frame % KEPT_FRAMES]; }

/* Has the game save the present frame, in place of any earlier copy. As in GGPO, the results of the callbacks are ignored. */
void timeline_save(timeline *t);
/* Takes the game back to a frame that is kept. */
void timeline_load(timeline *t, int frame);
void timeline_forget(timeline *t, int below);
void timeline_free(timeline *t);

#endif
