// Package files is the seam between a room and the place where its recordings and desync reports
// are kept. Package p2p reaches a file only through a [System], so a platform without a disk can
// keep them in memory. [Disk] is the default, and the only code there that calls the operating system.
package files
