/* Gives GGPO's log of inputs a state and a batch from each line of hex, and answers "sound" if it still is. See parsers_test.go. */
#include "inputs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PLAYERS = 2, INPUT_SIZE = 4, HEAD_SIZE = offsetof(input_log, inputs) };

static bool survives(const uint8_t *head, tandem_bytes batch_bytes) {
	static input_log log, fresh, theirs;
	log_init(&log, PLAYERS, INPUT_SIZE);
	fresh = theirs = log;
	memcpy(&theirs, head, HEAD_SIZE);
	if (!log_load(&log, (tandem_bytes){(const uint8_t *)&theirs, log_save(&log).size})) return memcmp(&log, &fresh, sizeof log) == 0;

	const tandem_bytes inputs[PLAYERS] = {batch_bytes, batch_bytes};
	log_step(&log, &(tandem_request){.frame = 1, .inputs = inputs, .input_count = PLAYERS});
	bool sound = log.players == PLAYERS && log.input_size == INPUT_SIZE;
	for (int player = 0; player < PLAYERS; player++) {
		const uint8_t *newest = log_input(&log, player, -1);
		sound = sound && log.count[player] >= theirs.count[player] && newest >= log.inputs && newest + INPUT_SIZE <= log.inputs + sizeof log.inputs;
	}
	return sound;
}

int main(void) {
	static char line[1 << 16];
	while (fgets(line, sizeof line, stdin)) {
		size_t size = strlen(line) / 2;
		uint8_t *bytes = malloc(size); /* no larger, so that the sanitizer sees a read beyond it */
		for (size_t i = 0; i < size; i++) sscanf(line + 2 * i, "%2hhx", &bytes[i]);
		puts(size < HEAD_SIZE || survives(bytes, (tandem_bytes){bytes + HEAD_SIZE, size - HEAD_SIZE}) ? "sound" : "damaged");
		fflush(stdout);
		free(bytes);
	}
	return 0;
}
