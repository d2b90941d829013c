package admin

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
)

func registry(source Source, ready func() bool) *prometheus.Registry {
	r := prometheus.NewRegistry()
	r.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { scrape(out).node(source, ready()) }),
	)
	return r
}

// scrape takes one reading of a node, so that its figures agree with each other.
type scrape chan<- prometheus.Metric

func (out scrape) node(source Source, ready bool) {
	s := source.Stats()
	out.send(prometheus.GaugeValue, "build_info", "The node's version.", 1, prometheus.Labels{"version": source.Version})
	readiness := 0
	if ready {
		readiness = 1
	}
	out.gauge("ready", "1 unless the node is starting or draining.", readiness)
	out.gauge("connections", "Peers that are connected.", s.Connections)
	out.gauge("connections_limit", "The setting max.peers.", source.Limits.Peers)
	out.gauge("browser_channels", "WebRTC channels that browsers have open.", source.Browsers())
	out.gauge("rooms", "Rooms that are open.", s.Rooms)
	out.gauge("rooms_limit", "The setting max.rooms.", source.Limits.Rooms)
	out.gauge("public_rooms", "Rooms that are listed.", s.PublicRooms)
	out.gauge("members", "Peers in a room.", s.Members)
	out.gauge("joiners", "Peers that have asked to join a room.", s.Joiners)
	out.gauge("seekers", "Peers that wait for a quick match.", s.Seekers)
	out.counter("redirects_total", "Peers sent on to another node.", s.Redirects)
	out.byReason("refusals_total", "Requests that were refused.", s.Refused)

	r := s.Relay
	out.gauge("relay_sessions", "Peers that may use the relay.", r.Sessions)
	out.counter("stun_requests_total", "STUN requests that were answered.", r.STUN)
	out.counter("relay_packets_total", "Packets that were relayed.", r.Forwarded)
	out.counter("relay_copies_total", "Those of the relayed packets that were copied from one for many.", r.Copies)
	out.counter("relay_bytes_total", "Bytes that were relayed, without IP and UDP headers.", r.ForwardedBytes)
	out.byReason("relay_dropped_total", "Packets that the relay dropped.", map[string]uint64{
		"unbound": r.Unbound, "undeliverable": r.Undeliverable, "refused": r.Refused, "replayed": r.Replayed, "malformed": r.Malformed,
		"throttled": r.Throttled,
	})
	out.send(prometheus.GaugeValue, "relay_month_bytes", "Bytes relayed this month, with headers.", float64(source.Budget.Used()), nil)
	if limit := source.Budget.Limit(); limit > 0 {
		out.send(prometheus.GaugeValue, "relay_budget_bytes", "The setting relay.budget.", float64(limit), nil)
	}
}

func (out scrape) gauge(name, help string, v int) {
	out.send(prometheus.GaugeValue, name, help, float64(v), nil)
}

func (out scrape) counter(name, help string, v uint64) {
	out.send(prometheus.CounterValue, name, help, float64(v), nil)
}

func (out scrape) byReason(name, help string, counts map[string]uint64) {
	for reason, v := range counts {
		out.send(prometheus.CounterValue, name, help, float64(v), prometheus.Labels{"reason": reason})
	}
}

func (out scrape) send(kind prometheus.ValueType, name, help string, v float64, labels prometheus.Labels) {
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc("tandem_"+name, help, nil, labels), kind, v)
}
