/* Loads, opens, plays, closes and unloads a thousand times, as an editor does: reopen LIBRARY FLAG... */
#include "check.h"

#include <dirent.h>
#include <dlfcn.h>

static long entries(const char *folder) {
	long count = 0;
	DIR *listing = opendir(folder);
	while (readdir(listing)) count++;
	closedir(listing);
	return count;
}

static long resident_pages(void) {
	long size = 0, resident = 0;
	FILE *statm = fopen("/proc/self/statm", "r");
	CHECK(fscanf(statm, "%ld %ld", &size, &resident) == 2);
	fclose(statm);
	return resident;
}

static tandem_bytes save(void *user) { return (tandem_bytes){user, 1}; }
static void load(void *user, tandem_bytes state) { (void)user, (void)state; }
static void step(void *user, const tandem_step *s) { (void)user, (void)s; }

int main(int argc, char **argv) {
	const tandem_game game = {.user = "x", .save = save, .load = load, .step = step};
	long files = 0, threads = 0, pages = 0;
	CHECK(argc > 1);
	for (int run = 0; run < 1000; run++) {
		void *library = dlopen(argv[1], RTLD_NOW);
		tandem_peer *peer = tandem_start(NULL, (const char *const *)argv + 2);
		const char *rules = "{\"game\": \"editor/1\", \"players\": 1}";
		if (run % 4 == 0) CHECK(tandem_begin(peer, "host", rules)); /* the game is stopped as it enters */
		else CHECK(tandem_call(peer, "host", rules) && tandem_frame(peer, &game, &(tandem_bytes){NULL, 0}, 1));
		tandem_close(peer);
		CHECK(library && dlclose(library) == 0);
		if (run == 200) files = entries("/proc/self/fd"), threads = entries("/proc/self/task"), pages = resident_pages();
	}
	printf("grown %ld %ld %ld\n", entries("/proc/self/fd") - files, entries("/proc/self/task") - threads, (resident_pages() - pages) * 4);
	return 0;
}
