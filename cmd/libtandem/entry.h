/* What entry.c and the Go files share. */
#include <stdlib.h>

#define TANDEM_BUILDING_LIBRARY
#include "tandem.h"

/* The bits of what a Go function returns. */
enum { SUCCEEDED = 1, HAS_LOG = 2 };
