package main

import "testing"

func TestEveryReceiverStaysCurrent(t *testing.T) {
	cost, err := measureFanOut(50, 450, 60)
	if err != nil || cost.records < 50*fanOutReceivers {
		t.Errorf("%+v, %v", cost, err)
	}
}

func TestASceneArrivesExactly(t *testing.T) {
	figures, err := cubes(generateScene(120))
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range figures {
		if f.key == "wrong_values" && f.value != 0 || f.key == "changes_seen_percent" && f.value < 80 {
			t.Errorf("%s is %v", f.key, f.value)
		}
	}
}

// Without a ground, a cube of this scene takes 36 bits with its address and its part of the packet's header.
func TestTheSenderFindsTheGroundOfAScene(t *testing.T) {
	figures, err := cubes(generateScene(400))
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]float64{}
	for _, f := range figures {
		got[f.key] = f.value
	}
	if bits := 8 * got["payload_bytes_per_tick"] / got["records_per_tick"]; bits > 32 || got["wrong_values"] != 0 {
		t.Errorf("%.1f bits a cube, and %v wrong values", bits, got["wrong_values"])
	}
}

func BenchmarkFanOut(b *testing.B) {
	for b.Loop() {
		cost, err := measureFanOut(1000, 9000, 300)
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(cost.ms, "ms/tick")
		b.ReportMetric(cost.coldMs, "cold-ms/tick")
		b.ReportMetric(cost.allocs, "allocs/tick")
		b.ReportMetric(cost.encodings, "encodings/tick")
	}
}
