// Package guides holds the code with which the manual's guides open, a file for each. Its tests play that code in rooms,
// and a test in integration keeps the pages in line with it.
package guides
