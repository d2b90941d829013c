#include "inputs.h"

#include <string.h>

/* MAX_FRAME is 200 days at 60 Hz, and leaves sums of frames room in an int. */
enum { BATCH_HEAD = 7, MAX_FRAME = 1 << 30 };

void log_init(input_log *log, int players, int input_size) {
	memset(log, 0, sizeof *log);
	log->players = players;
	log->input_size = input_size;
	for (int seat = 0; seat < GGPO_MAX_PLAYERS; seat++) log->player_of_seat[seat] = -1;
}

static size_t offset(const input_log *log, int player, int frame) {
	return (size_t)(((frame + HISTORY_FRAMES) % HISTORY_FRAMES * log->players + player) * log->input_size);
}

const uint8_t *log_input(const input_log *log, int player, int frame) {
	bool known = frame >= 0 && frame < log->count[player];
	return log->inputs + offset(log, player, known ? frame : log->count[player] - 1);
}

void log_append(input_log *log, int player, const uint8_t *input) {
	memcpy(log->inputs + offset(log, player, log->count[player]), input, (size_t)log->input_size);
	log->count[player]++;
}

int log_horizon(const input_log *log, unsigned players) {
	int horizon = INT32_MAX;
	for (int player = 0; player < log->players; player++)
		if (has(players & ~log->gone, player)) horizon = lesser(horizon, log->count[player]);
	return horizon;
}

tandem_bytes log_save(const input_log *log) {
	return (tandem_bytes){(const uint8_t *)log, offsetof(input_log, inputs) + (size_t)(HISTORY_FRAMES * log->players * log->input_size)};
}

bool log_load(input_log *log, tandem_bytes state) {
	input_log head;
	if (state.size != log_save(log).size) return false;
	memcpy(&head, state.data, offsetof(input_log, inputs));
	bool valid = head.players == log->players && head.input_size == log->input_size;
	for (int i = 0; i < GGPO_MAX_PLAYERS; i++)
		valid = valid && head.player_of_seat[i] >= -1 && head.player_of_seat[i] < log->players && head.count[i] >= 0 && head.count[i] <= MAX_FRAME;
	if (valid) memcpy(log, state.data, state.size);
	return valid;
}

/* A player's name begins with its number. Only frame 0 seats anyone, since a GGPO match takes no late joiner. */
static void change_seat(input_log *log, int frame, const tandem_change *change) {
	if (change->seat < 0 || change->seat >= log->players) return;
	int32_t *player = &log->player_of_seat[change->seat];
	int claimed = change->name[0] - '1';
	if (frame == 0 && strcmp(change->type, "joined") == 0 && claimed >= 0 && claimed < log->players) {
		*player = claimed;
		log->seated |= 1u << claimed;
	} else if (*player >= 0 && strcmp(change->type, "left") == 0) {
		log->gone |= 1u << *player;
	}
}

void log_step(input_log *log, const tandem_request *step) {
	for (int i = 0; i < step->change_count; i++) change_seat(log, step->frame, &step->changes[i]);
	for (int seat = 0; seat < lesser(step->input_count, log->players); seat++) {
		int player = log->player_of_seat[seat];
		batch b;
		if (player < 0 || has(log->gone, player) || !batch_read(step->inputs[seat], &b)) continue;
		for (int i = 0; i < (int)b.inputs.size / log->input_size; i++)
			if (b.first + i == log->count[player]) log_append(log, player, b.inputs.data + i * log->input_size);
		log->gone |= b.drops & log->seated;
	}
}

tandem_bytes batch_write(uint8_t out[TANDEM_MAX_INPUT], batch head, const input_log *from, int player) {
	size_t size = BATCH_HEAD, input_size = (size_t)from->input_size;
	for (int i = 0; i < 4; i++) out[i] = (uint8_t)(head.first >> 8 * i);
	out[4] = (uint8_t)head.drops;
	out[5] = (uint8_t)(head.sender_frame - head.first + 128);
	out[6] = head.serial;
	for (int frame = head.first; frame < from->count[player] && size + input_size <= TANDEM_MAX_INPUT; frame++, size += input_size)
		memcpy(out + size, log_input(from, player, frame), input_size);
	return (tandem_bytes){out, size};
}

bool batch_read(tandem_bytes bytes, batch *out) {
	uint32_t first = 0;
	if (bytes.size < BATCH_HEAD) return false;
	for (int i = 0; i < 4; i++) first |= (uint32_t)bytes.data[i] << 8 * i;
	if (first > MAX_FRAME) return false;
	*out = (batch){(int)first, (int)first + bytes.data[5] - 128, bytes.data[4], bytes.data[6], {bytes.data + BATCH_HEAD, bytes.size - BATCH_HEAD}};
	return true;
}
