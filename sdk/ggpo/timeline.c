#include "timeline.h"

static void release(const timeline *t, saved_state *state) {
	if (state->buffer) t->game.free_buffer(state->buffer);
	*state = (saved_state){NULL, 0, 0};
}

void timeline_save(timeline *t) {
	saved_state *state = timeline_state(t, t->frame);
	timeline_forget(t, t->frame - KEPT_FRAMES + 1);
	release(t, state);
	t->game.save_game_state(&state->buffer, &state->size, &state->checksum, t->frame);
}

void timeline_load(timeline *t, int frame) {
	const saved_state *state = timeline_state(t, frame);
	t->frame = frame;
	t->game.load_game_state(state->buffer, state->size);
}

void timeline_forget(timeline *t, int below) {
	for (; t->oldest < lesser(below, t->frame); t->oldest++) release(t, timeline_state(t, t->oldest));
}

void timeline_free(timeline *t) {
	for (int i = 0; i < KEPT_FRAMES; i++) release(t, &t->states[i]);
}
