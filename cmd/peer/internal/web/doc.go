// Package web serves the page of peer play, peer demo --web and peer serve --web, from
// package page. News goes to the page as server-sent events, and orders come back by POST.
//
// Invariants:
//   - It listens only on loopback, and answers only a request that has the token, names
//     this server as its Host, and comes from no other Origin.
//   - Nothing is queued for a page. Each stream asks its source for the present when it
//     is ready to write, so a slow page misses frames and holds nobody up.
//   - The page loads nothing from elsewhere, and cannot turn text into markup.
//
// A view.Source is called from several goroutines at once.
package web
